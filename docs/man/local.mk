man_pages = docs/man/sdwm.1 docs/man/dwm.3 docs/man/dwm.conf.5 docs/man/select_dwm.8 docs/man/spank_dwm.8
man_MANS = $(man_pages)
CLEANFILES += $(man_pages)

$(man_pages): %: %.in Makefile
	$(fill_template)

doc_DATA = $(wildcard $(top_srcdir)/docs/*.*)
guidesdir = $(docdir)/guides
guides_DATA = $(wildcard $(top_srcdir)/docs/guides/*.*)
designdir = $(docdir)/design
design_DATA = $(wildcard $(top_srcdir)/docs/design/*.*)

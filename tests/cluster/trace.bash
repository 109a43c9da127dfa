# SPDX-License-Identifier: GPL-2.0-or-later
# Follows the progress of programs/work.c, whose trace=1 adds a byte to trace.RANK for each item.

# has_traced RANK ITEMS
has_traced() {
	[ -e "trace.$1" ] && (($(stat -c %s "trace.$1") >= $2))
}

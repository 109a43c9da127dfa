# SPDX-License-Identifier: GPL-2.0-or-later
# rpmbuild -tb slurm-dwm-VERSION.tar.gz --define 'slurm_source /path/to/unpacked/slurm'
# The source must be that of the installed slurm-devel. docs/install.md describes the packages.

%global slurm_version %(rpm -q --quiet slurm-devel && rpm -q --qf '%%{VERSION}' slurm-devel || echo 0)
# Not Slurm's own plugin folder, from which its commands load every select plugin, enabled or not.
%global plugindir %{_libdir}/slurm-dwm
# Slurm leaves some of a plugin's symbols undefined in some of its programs, so they must bind lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build
%global __provides_exclude_from ^(%{plugindir}|%{python3_sitearch})/.*\\.so$

Name:           slurm-dwm
Version:        0.1.0
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Slurm plugins that place jobs by node speed and load
License:        GPL-2.0-or-later AND MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc gcc-gfortran make pkgconfig python3-devel
BuildRequires:  elfutils-devel hwloc-devel json-c-devel libcsv-devel libevent-devel libsodium-devel munge-devel
BuildRequires:  opencl-headers pmix-devel slurm-devel xxhash-devel
Requires:       slurm%{?_isa} = %{slurm_version}
Requires:       libdwm%{?_isa} = %{version}-%{release}
Requires:       sdwm%{?_isa} = %{version}-%{release}

%description
DWM measures the speed and the load of each node in a Slurm cluster. It places
jobs on the best nodes, and gives fast nodes more of a job's work. This package
has the select plugin, the SPANK plugin and the nodes' agent, for exactly one
version of Slurm. They stay inactive until an admin enables them.

%package -n sdwm
Summary:        Run a list of commands over a Slurm job's unequal nodes
Requires:       libdwm%{?_isa} = %{version}-%{release}

%description -n sdwm
The sdwm command runs lists of commands and pipelines within a Slurm job, and
copies files to its nodes, with or without DWM's plugins.

%package -n libdwm
Summary:        Library that divides work among the tasks of a job
License:        MIT AND GPL-2.0-or-later
Requires:       pmix%{?_isa}

%description -n libdwm
The C and Fortran libraries of DWM, and the broker that they start.

%package -n libdwm-devel
Summary:        Header and Fortran module of libdwm
License:        MIT
Requires:       libdwm%{?_isa} = %{version}-%{release}

%description -n libdwm-devel
What is needed to build a program with libdwm.

%package -n python3-dwm
Summary:        Python module of libdwm
License:        MIT
Requires:       python3 >= 3.9
Requires:       libdwm%{?_isa} = %{version}-%{release}
Requires:       sdwm%{?_isa} = %{version}-%{release}
Recommends:     python3-cloudpickle

%description -n python3-dwm
Divides a loop or a search among the Python tasks of a job, or runs the calls
of a plain script on all of its nodes.

%prep
%{!?slurm_source:echo "add --define 'slurm_source DIR', with the unpacked source of Slurm %{slurm_version}" >&2; exit 1}
%setup -q

%build
%configure --with-slurm-source=%{?slurm_source} --with-slurm-plugindir=%{plugindir} \
    --with-pythondir=%{python3_sitearch} --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete

# Slurm's commands fail if a folder of PluginDir is missing, and slurm.conf may still name these.
%postun
mkdir -p %{plugindir}/dwm-overlay

%files
%license LICENSES/*
%dir %{plugindir}
%{plugindir}/*.so
%{plugindir}/dwm-overlay
%{_libexecdir}/%{name}/dwm-agent
%{_libexecdir}/%{name}/dwm-lift
%{_datadir}/%{name}
%{_docdir}/%{name}
%{_mandir}/man5/*
%{_mandir}/man8/*

%files -n sdwm
%{_bindir}/sdwm
%{_libexecdir}/%{name}/dwm-watchdog
%{_libexecdir}/%{name}/sdwm-admin
%{_datadir}/bash-completion/completions/sdwm
%{_datadir}/sdwm
%{_mandir}/man1/*

%files -n libdwm
%license LICENSES/*
%{_libdir}/libdwm*.so.*
%dir %{_libexecdir}/%{name}
%{_libexecdir}/%{name}/dwm-broker

%files -n libdwm-devel
%{_includedir}/dwm.*
%{_libdir}/libdwm*.so
%{_libdir}/pkgconfig/dwm*.pc
%dir %{plugindir}
%{plugindir}/fortran
%{_mandir}/man3/*

%files -n python3-dwm
%{python3_sitearch}/dwm

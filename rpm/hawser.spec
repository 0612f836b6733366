# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The tools are stripped as they are linked, as Debian's rpm would not do it.
%global debug_package %{nil}

Name:           hawser
Version:        0.2
Release:        1%{?dist}
Summary:        RDMA connection manager for Linux
License:        GPL-2.0-only OR Linux-OpenIB
Packager:       Hawser maintainers
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(librdmacm)

%description
Hawser sets up RDMA connections on RoCE, iWARP and InfiniBand, in the place
of the kernel's own connection manager.

%package dkms
Summary:        RDMA connection manager for Linux: kernel modules
Group:          System Environment/Kernel
BuildArch:      noarch
Requires:       dkms
Requires:       dwarves
Requires:       xz
Requires(post): dkms
Requires(preun): dkms
Recommends:     %{name}-tools
Recommends:     kernel-devel
Recommends:     openssl
Conflicts:      kmod-mlnx-ofa_kernel

%description dkms
Hawser sets up RDMA connections on RoCE, iWARP and InfiniBand. Its modules take
the place of the kernel's own, under unmodified consumers such as NFS and NVMe
over Fabrics.

This package has DKMS build the modules for each kernel whose headers are
installed. Removing it brings the kernel's own modules back.

%package tools
Summary:        RDMA connection manager for Linux: tools and headers
Group:          Applications/System
Requires:       kmod

%description tools
This package has the hawser command, which shows connections and why they
failed, and sets rules for them. It also has the services, a self-test for
adapters, and the headers with which programs use Hawser's extensions.

%prep
%autosetup

%build
%make_build tools CFLAGS="%{optflags} -fPIE" LDFLAGS="%{?build_ldflags} -pie -s"

%install
make install-tools install-source DESTDIR=%{buildroot} prefix=%{_prefix}
gzip -9n %{buildroot}%{_mandir}/man8/*.8
sed 's/#MODULE_VERSION#/%{version}/' debian/hawser-dkms.dkms \
	>%{buildroot}%{_usrsrc}/%{name}-%{version}/dkms.conf

# The tests boot guests, and fetch kernels to do so.
%check
grep -qxF 'HAWSER_VERSION := %{version}' Kbuild

# A kernel for which the build fails keeps all of its own modules. DKMS runs
# scripts/deploy, which has dracut rebuild the initramfs.
%post dkms
dkms add -m %{name} -v %{version} --rpm_safe_upgrade || :
for headers in /lib/modules/*/build/Makefile; do
	kernel=${headers#/lib/modules/}
	[ ! -e "$headers" ] || dkms install -m %{name} -v %{version} -k "${kernel%%%%/*}" || :
done

%preun dkms
dkms remove -m %{name} -v %{version} --all --rpm_safe_upgrade || :

# The units are enabled by links in the package. An upgrade must not run hawser-rules
# again, as that would replace rules that have not been saved.
%preun tools
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl stop hawser-audit.service || :
fi

%files dkms
%license LICENSE
%doc Documentation/*.rst Documentation/*.svg Documentation/netlink
%{_usrsrc}/%{name}-%{version}

%files tools
%license LICENSE
%{_bindir}/hawser*
%{_includedir}/rdma/*.h
%{_mandir}/man8/hawser*.8*
%{_datadir}/bash-completion/completions/hawser
%{_prefix}/lib/modprobe.d/hawser.conf
%{_prefix}/lib/systemd/system/hawser-*.service
%{_prefix}/lib/systemd/system/*.wants/hawser-*.service

%changelog
* Thu Dec 31 2026 Hawser maintainers <maintainers@users.noreply.hawser.example> - 0.2-1
- First release as RPM packages.

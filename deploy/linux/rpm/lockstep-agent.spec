# `npm run package` defines the macros that begin with `agent_`.
Name: lockstep-agent
Version: %{agent_version}
Release: 1
Summary: Managed sandbox policy for AI coding agents
License: Apache-2.0
AutoReqProv: no
Requires: bubblewrap, socat, util-linux, curl, iproute
Requires: libstdc++.so.6()(64bit)
%{?agent_glibc:Requires: libc.so.6(GLIBC_%{agent_glibc})(64bit)}
Recommends: git-core
# RHEL has it only in EPEL. Without it the policy is still installed, and the device reports what is missing.
Recommends: ripgrep

# Stripping would damage the program that is embedded in the executable.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

%description
Installs the policy that a Lockstep server signs, finds local overrides,
and reports which locks are in force.

%install
cp -a "%{agent_tree}/." "%{buildroot}"

# Only the daemon enrols, so an image gets no key.
%post
if [ "$1" = 1 ]; then systemctl --no-reload --quiet enable lockstep-agent.service || :; fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  if [ "$1" = 1 ]; then action=start; else action=try-restart; fi
  [ -n "${LOCKSTEP_NO_START:-}" ] || systemctl "$action" lockstep-agent.service || :
fi

%posttrans
command -v rg >/dev/null ||
  echo 'lockstep-agent: ripgrep is missing, so "run" and the launcher that confines hooks and MCP servers cannot start. Under a policy that confines them, this device will be non-compliant. On RHEL, enable EPEL and run: dnf install ripgrep' >&2

# An upgrade leaves the policy and the identity alone.
%preun
if [ "$1" = 0 ]; then
  if [ -d /run/systemd/system ]; then systemctl stop lockstep-agent.service || :; fi
  systemctl --no-reload --quiet disable lockstep-agent.service || :
  /opt/lockstep/lockstep-agent uninstall ||
    echo 'lockstep-agent: the policy and /var/lib/lockstep may be left behind.' >&2
fi

%postun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then systemctl daemon-reload || :; fi

%files
%defattr(-,root,root,-)
/opt/lockstep
/usr/bin/lockstep-agent
/usr/lib/systemd/system/lockstep-agent.service
%dir /etc/lockstep

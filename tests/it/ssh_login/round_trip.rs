//! The master's configuration, which is made from what `ssh -G` prints, against the user's own.

use std::collections::BTreeMap;

use super::host::Host;

/// A value other than the default, for each option that the master must have as the user gave it.
const KEPT: &str = r#"AddressFamily inet
BindAddress 127.0.0.1
BindInterface lo
CASignatureAlgorithms -rsa-sha2-256
ChannelTimeout session=5m "direct-tcpip=1h"
CheckHostIP yes
Ciphers ^aes256-ctr
Compression yes
ConnectionAttempts 2
ConnectTimeout 1m
EnableEscapeCommandline yes
EnableSSHKeysign yes
ForwardX11 yes
ForwardX11Timeout 0
ForwardX11Trusted no
GatewayPorts yes
GlobalKnownHostsFile "/a b/%h" /c
GSSAPIDelegateCredentials yes
GSSAPIKexAlgorithms gss-group14-sha256-
GSSAPIRenewalForcesRekey yes
GSSAPITrustDns yes
HashKnownHosts yes
HostbasedAcceptedAlgorithms ssh-ed25519
HostKeyAlgorithms -rsa-sha2-256
HostKeyAlias "an alias%h"
HostName fe80::1%%lo
IPQoS none 7
KexAlgorithms curve25519-sha256
LogLevel FATAL
LogVerbose kex.c:*:1000 *:kex_exchange_identification():*
MACs -hmac-sha1
NoHostAuthenticationForLocalhost yes
ObscureKeystrokeTiming interval:80
PermitRemoteOpen a:1 [::1]:*
Port 2
ProxyCommand false "a  b" '%%h' %n # and more
ProxyUseFdpass yes
RekeyLimit 1G 1h
RequiredRSASize 2048
RevokedHostKeys "/d e/100%%"
ServerAliveCountMax 9
ServerAliveInterval 1m
StreamLocalBindMask 077
StreamLocalBindUnlink yes
StrictHostKeyChecking accept-new
SyslogFacility LOCAL3
TCPKeepAlive no
TunnelDevice 1:2
UpdateHostKeys yes
User "a b"
UserKnownHostsFile "/f g/%%%h" /h
VerifyHostKeyDNS ask
VisualHostKey yes
WarnWeakCrypto no
XAuthLocation "/i j/%h""#;

/// Options whose values the master must not get.
const WITHHELD: &str = r"AddKeysToAgent confirm 1h
BatchMode yes
CanonicalDomains example
CanonicalizeFallbackLocal no
CanonicalizeMaxDots 3
CanonicalizePermittedCNAMEs a:b
CertificateFile /certificate
ControlPath /nonexistent/%C
ControlPersist 1h
DynamicForward 1
EscapeChar ^A
ExitOnForwardFailure yes
FingerprintHash md5
ForwardAgent yes
GSSAPIAuthentication yes
GSSAPIKeyExchange yes
HostbasedAuthentication yes
IdentityAgent none-at-all
KbdInteractiveAuthentication no
KbdInteractiveDevices bsdauth
KnownHostsCommand /bin/true
LocalCommand true
LocalForward 2 a:3
NumberOfPasswordPrompts 5
PermitLocalCommand yes
PKCS11Provider /provider
PreferredAuthentications password
PubkeyAcceptedAlgorithms rsa-sha2-512
PubkeyAuthentication no
RemoteCommand true
RemoteForward 4 a:5
RequestTTY force
SecurityKeyProvider /provider
SendEnv NAME
SetEnv NAME=value
StdinNull yes
Tag work
VersionAddendum %u";

/// Those that are the wrapper's own, or that other tests cover since a value would end this one early.
const OTHERS: [&str; 12] = [
    "canonicalizehostname",
    "clearallforwardings",
    "controlmaster",
    "forkafterauthentication",
    "host",
    "identitiesonly",
    "identityfile",
    "ignoreunknown",
    "passwordauthentication",
    "proxyjump",
    "sessiontype",
    "tunnel",
];

fn settings(text: &str) -> BTreeMap<String, &str> {
    text.lines()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect()
}

#[test]
#[ignore = "needs ssh"]
fn each_option_that_ssh_prints_reaches_the_master_unchanged_or_not_at_all() {
    let host = Host::prepare();
    host.dir.write("ssh_config", format!("IgnoreUnknown *\n{KEPT}\n{WITHHELD}\n"));
    host.mark("x11 host");
    // An ssh that, as the master, only prints its configuration.
    host.shell(
        r#"mkdir bin; printf '#!/bin/sh\n[ "$1" != -N ] || exec %s -G "$@" > masters\nexec %s "$@"\n' $(command -v ssh) $(command -v ssh) > bin/ssh
        chmod +x bin/ssh; PATH=$PWD/bin:$PATH $T -o IdentityAgent=none -i key host 2> said || true"#,
    );
    let (users, masters) = (host.shell("$S -G host"), host.dir.read("masters"));
    assert!(!masters.is_empty(), "{}", host.dir.read("said"));
    let [users, masters, kept, withheld] = [&*users, &masters, KEPT, WITHHELD].map(settings);

    for (name, value) in users.iter().filter(|(name, _)| !OTHERS.contains(&name.as_str())) {
        assert!(
            kept.contains_key(name) || withheld.contains_key(name),
            "{name} is new: give it a value here"
        );
        assert_eq!(
            masters.get(name) == Some(value),
            kept.contains_key(name),
            "{name} {value}: {:?}",
            masters.get(name)
        );
    }
    assert!(users.len() > 80);
}

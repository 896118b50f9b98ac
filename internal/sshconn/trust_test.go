package sshconn

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func fingerprintOf(key keyPair) string { return strings.Fields(Describe(key.public))[1] }

func TestTheBastionsHostKeyIsTakenAsPeoplePasteIt(t *testing.T) {
	ecdsaKey, rsaKey, authority, other := newECDSAKey(t), newRSAKey(t), newKey(t), newKey(t)
	s := startServer(t, ecdsaKey, rsaKey)
	s.configure(t, "HostCertificate "+s.write(t, "cert.pub", sign(t, authority, rsaKey, "-h", "-n", "127.0.0.1")))
	scan := must(exec.Command(testenv.Tool(t, "ssh-keyscan"), "-T", "60", "-H", "-t", "ecdsa,rsa", "-p", fmt.Sprint(s.config.Port), "127.0.0.1").CombinedOutput())(t)
	ca := "@cert-authority *.example.com,127.* " + authority.public

	for name, c := range map[string]struct{ hostKey, wantError string }{
		"a .pub file":                    {hostKey: ecdsaKey.public + " root@bastion in the rack\r\n"},
		"a known_hosts line":             {hostKey: "[bastion.example.com]:2222,192.0.2.1 " + rsaKey.public},
		"ssh-keyscan's output":           {hostKey: string(scan)},
		"a stale line and a good one":    {hostKey: other.public + "\n\n  " + rsaKey.public},
		"the first key's fingerprint":    {hostKey: fingerprintOf(s.host)},
		"ssh-keygen -l for the last key": {hostKey: "2048 " + fingerprintOf(rsaKey) + " root@bastion (RSA)\n"},
		"ssh's question":                 {hostKey: "ECDSA key fingerprint is " + fingerprintOf(ecdsaKey) + "."},
		"an authority":                   {hostKey: ca},
		"another key":                    {other.public, Describe(s.host.public) + " was not given"},
		"another fingerprint":            {fingerprintOf(other), Describe(rsaKey.public) + " was not given"},
		"another authority":              {"@cert-authority * " + other.public, "another authority"},
		"the authority as a key":         {authority.public, "was not given"},
		"a revoked key":                  {ca + "\n@revoked * " + rsaKey.public, "is revoked"},
	} {
		t.Run(name, func(t *testing.T) {
			b := s.asBastion()
			b.HostKey = c.hostKey
			logins := strings.Count(s.log(t), "Accepted publickey")
			err := echo(t.Context(), newDialer(t, Config{Bastion: b}), startEcho(t))
			if c.wantError == "" {
				check(t, err)
				return
			}
			wantBastionError(t, err, true, c.wantError)
			if strings.Count(s.log(t), "Accepted publickey") != logins {
				t.Error("we logged in all the same")
			}
		})
	}
}

func TestAHostCertificateMustHold(t *testing.T) {
	authority := newKey(t)
	for want, options := range map[string][]string{
		"no host key of a type": nil,
		"valid principals":      {"-h", "-n", "elsewhere.example.com"},
		"expired":               {"-h", "-n", "127.0.0.1", "-V", "20200101:20200105"},
	} {
		s := startServer(t)
		if options != nil {
			s.configure(t, "HostCertificate "+s.write(t, "cert.pub", sign(t, authority, s.host, options...)))
		}
		b := s.asBastion()
		b.HostKey = "@cert-authority * " + authority.public
		wantBastionError(t, echo(t.Context(), newDialer(t, Config{Bastion: b}), startEcho(t)), true, want)
	}
}

func TestTheKeyBehindAFingerprintIsRemembered(t *testing.T) {
	key := newECDSAKey(t)
	b, target := startServer(t, key).asBastion(), startEcho(t)
	b.HostKey = fingerprintOf(key)
	p := startProxy(t, &b.Port)
	d := newDialer(t, Config{Bastion: b})

	check(t, echo(t.Context(), d, target))
	p.drop()
	check(t, echo(t.Context(), d, target))
	if got := p.accepted.Load(); got != 3 {
		t.Errorf("%d connections, want two and then one", got)
	}
}

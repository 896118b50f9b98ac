package sshconn

import (
	"crypto/rand"
	"errors"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestOptionsAreJudgedAsSSHDDoes(t *testing.T) {
	s := startServer(t)
	for options, want := range map[string]string{
		`No-Pty,no-X11-forwarding,no-agent-forwarding,no-user-rc,no-touch-required`: "",
		`restrict,pty,port-forwarding,from="127.0.0.0/8,::1"`:                       "",
		`command="echo \"a, b\"",environment="A=b c",environment="B="`:              "",
		`expiry-time="29991231",expiry-time="299912312359Z",tunnel="any"`:           "",
		`permitopen="[::1]:*",permitopen="a:22",permitlisten="8080"`:                "",

		`alice:`:                   "after the key",
		`node1.example.com`:        "after the key",
		`no-restrict`:              "not an option",
		`no-pty="yes"`:             "not an option",
		`from=127.0.0.1`:           `like from="`,
		`from="*",from="*"`:        "twice",
		`environment="A"`:          "NAME=value",
		`expiry-time="2999-12-31"`: "20301231",
		`permitopen="a"`:           "host:22",
		`tunnel="tun0"`:            "malformed",
		`principals="alice"`:       "only for a cert-authority",
	} {
		t.Run(options, func(t *testing.T) {
			line := options + " " + s.client.public
			s.write(t, "authorized_keys", line+"\n")
			_, loginErr := dial(t, must(NewDialer(s.config))(t), s.host.public)
			err := errors.Join(CheckAuthorizedKeys([]string{line})...)
			if want == "" {
				check(t, errors.Join(err, loginErr))
				return
			}
			wantError(t, err, want)
			wantError(t, loginErr, ErrAuthentication.Error())
		})
	}
}

func TestCheckNeedsALineThatLetsUsWork(t *testing.T) {
	ours := newKey(t)
	d := must(NewDialer(Config{PrivateKey: ours.private}))(t)
	for options, want := range map[string]string{
		"alice:": "not an option", "cert-authority": "none of the SSH keys", `command="true"`: "in place of the provider's",
		"restrict": "port forwarding", "no-port-forwarding": "port forwarding", "port-forwarding,restrict": "port forwarding",
	} {
		wantError(t, d.Check([]string{options + " " + ours.public}), want)
	}
	check(t, d.Check([]string{"restrict,port-forwarding " + ours.public}))
}

func TestAnEditCannotDropWhatAdmitsOurCertificate(t *testing.T) {
	ours, authority, other := newKey(t), newKey(t), []string{newKey(t).public}
	cert := &ssh.Certificate{Key: must(ssh.NewPublicKey(ours.raw.Public()))(t), CertType: ssh.UserCert, ValidPrincipals: []string{"core"}, ValidBefore: ssh.CertTimeInfinity}
	check(t, cert.SignCert(rand.Reader, must(ssh.NewSignerFromKey(authority.raw))(t)))
	d := must(NewDialer(Config{PrivateKey: ours.private, Certificate: format(cert)}))(t)
	trusting := []string{"cert-authority " + authority.public}

	wantError(t, d.CheckEdit(trusting, other), "none of the SSH keys")
	check(t, d.CheckEdit([]string{ours.public}, trusting))
	check(t, d.CheckEdit(other, []string{newKey(t).public}))
	wantError(t, errors.Join(CheckAuthorizedKeys([]string{format(cert)})...), "it is a certificate")
}

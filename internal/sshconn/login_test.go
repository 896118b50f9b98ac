package sshconn

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh/agent"
)

func strangeKeys(t *testing.T, n int) (keys []agent.AddedKey) {
	for range n {
		keys = append(keys, agent.AddedKey{PrivateKey: newKey(t).raw})
	}
	return keys
}

func TestEveryKeyOfACrowdedAgentGetsItsTurn(t *testing.T) {
	for _, c := range []struct{ maxAuthTries, before, connections int }{{6, 5, 1}, {6, 6, 2}, {6, 14, 3}, {1, 2, 3}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			s := startServer(t)
			s.configure(t, fmt.Sprint("MaxAuthTries ", c.maxAuthTries))
			s.config.PrivateKey, s.config.AgentSocket = "", startAgent(t, append(strangeKeys(t, c.before), agent.AddedKey{PrivateKey: s.client.raw})...)
			d := must(NewDialer(s.config))(t)

			must(dial(t, d, s.host.public))(t)
			must(dial(t, d, s.host.public))(t)
			if connections, refusals := int(s.started.Load()), strings.Count(s.log(t), "Failed publickey"); connections != c.connections+1 || refusals > c.before {
				t.Errorf("two logins took %d connections and %d refusals", connections, refusals)
			}
		})
	}
}

func TestACrowdedAgentWithoutTheKeyIsRefused(t *testing.T) {
	s := startServer(t)
	s.config.PrivateKey, s.config.AgentSocket = "", startAgent(t, strangeKeys(t, 12)...)
	_, err := dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantError(t, err, "12 offered")
	if !errors.Is(err, ErrAuthentication) || s.started.Load() != 2 {
		t.Errorf("got %v after %d connections", err, s.started.Load())
	}
}

func TestARefusalNamesEachKeyAndWhereItCameFrom(t *testing.T) {
	s, own, held := startServer(t), newKey(t), newKey(t)
	s.config.PrivateKey, s.config.AgentSocket = own.private, startAgent(t, agent.AddedKey{PrivateKey: held.raw, Comment: "laptop"})
	_, err := dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantError(t, err, "it refused "+Describe(own.public)+" (the configured private key), "+Describe(held.public)+` ("laptop" in the SSH agent)`)

	s.config.PrivateKey, s.config.AgentSocket = "", ""
	_, err = dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantError(t, err, "no key was offered")
}

func TestAKeyThatTheAgentWillNotSignWithIsNamedAndPassedOver(t *testing.T) {
	s, second := startServer(t), newKey(t)
	// The agent has no way to ask for the confirmation.
	t.Setenv("SSH_ASKPASS", "false")
	s.config.PrivateKey, s.config.AgentSocket = "", startAgent(t, agent.AddedKey{PrivateKey: s.client.raw, ConfirmBeforeUse: true}, agent.AddedKey{PrivateKey: second.raw})
	_, err := dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantError(t, err, "did not sign with "+Describe(s.client.public))

	s.write(t, "authorized_keys", s.client.public+"\n"+second.public)
	s.connect(t)
}

func TestAServerThatWantsMoreThanAKeySaysSo(t *testing.T) {
	s := startServer(t)
	s.configure(t, "Match all\nAuthenticationMethods publickey,password")
	_, err := dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantError(t, err, "asks for password")
}

func TestTheFallbackUserIsTriedWhereTheFirstIsRefused(t *testing.T) {
	s := startServer(t)
	s.config.User, s.config.FallbackUser = "no-such-user", s.config.User
	s.connect(t)
}

func TestAResetHandshakeIsRetriedAFewTimes(t *testing.T) {
	s := startServer(t)
	p := startProxy(t, &s.config.Port)
	p.resets.Store(2)
	s.connect(t)

	p.accepted.Store(0)
	p.resets.Store(100)
	_, err := dial(t, must(NewDialer(s.config))(t), s.host.public)
	wantDeadMachine(t, err)
	if got := p.accepted.Load(); got != 1+nodeRetries {
		t.Errorf("%d connections", got)
	}
}

func TestARefusedConnectionIsNotRetried(t *testing.T) {
	_, err := dial(t, must(NewDialer(Config{Port: freePort(t)}))(t), "")
	if !errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errHungUp) {
		t.Errorf("got %v", err)
	}
}

func TestAWrongPasswordIsTriedOnceAndThenTheKeys(t *testing.T) {
	s := startServer(t)
	s.configure(t, "Match all\nPasswordAuthentication yes\nAuthenticationMethods password publickey")
	_, err := dial(t, must(NewDialer(s.config))(t).As(s.config.User, s.config.Port, "not the password"), s.host.public)
	check(t, err)
	if tries := strings.Count(s.log(t), "Failed password"); tries != 1 {
		t.Errorf("the password was tried %d times:\n%s", tries, s.log(t))
	}
}

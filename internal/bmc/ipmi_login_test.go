package bmc

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func TestCheckReportsAndChangesNothing(t *testing.T) {
	for power, on := range map[string]bool{"0": false, "1": true} {
		s := startSimulator(t, power)
		info, err := controllerAt(t, s.address, "uefi", admin).Check(t.Context())
		must(t, err)
		if want := (Info{On: on, GUID: "33221100-5544-7766-8899-aabbccddeeff"}); info != want {
			t.Errorf("got %+v, want %+v", info, want)
		}
		s.want(t, power)
	}
}

func TestRefusedLoginsSayWhyAndChangeNothing(t *testing.T) {
	s := startSimulator(t, "1")
	for finding, login := range map[string]Credentials{
		"password is wrong":    {"admin", "canary"},
		"user name is unknown": {"nobody", admin.Password},
	} {
		err := controllerAt(t, s.address, "uefi", login).Netboot(t.Context())
		wantError(t, err, s.address, finding)
		if !errors.Is(err, ErrLogin) || strings.Contains(err.Error(), login.Password) {
			t.Errorf("got %v, want ErrLogin without the password", err)
		}
	}
	s.want(t, "1")
}

func TestAnOperatorAccountIsEnough(t *testing.T) {
	r := startReference(t, quirks{privilege: ipmibmc.PrivilegeLevelOperator})
	must(t, controllerAt(t, r.address, "uefi", admin).Netboot(t.Context()))
	if on, _ := r.chassis.PowerState(t.Context()); !on {
		t.Error("the machine is off")
	}
}

func TestAReadOnlyAccountFailsTheCheck(t *testing.T) {
	r := startReference(t, quirks{privilege: ipmibmc.PrivilegeLevelUser})
	_, err := controllerAt(t, r.address, "uefi", admin).Check(t.Context())
	wantError(t, err, "lacks the privilege")
	if !errors.Is(err, ErrLogin) {
		t.Errorf("got %v, want ErrLogin", err)
	}
}

func TestAWrongPasswordIsTriedOnce(t *testing.T) {
	r := startReference(t, quirks{password: "another", suites: []types.CipherSuiteID{17, 3}})
	if err := controllerAt(t, r.address, "uefi", admin).Netboot(t.Context()); !errors.Is(err, ErrLogin) {
		t.Errorf("got %v, want ErrLogin", err)
	}
	if n := r.passwordTries(); n != 1 {
		t.Errorf("the password was tried %d times", n)
	}
}

func TestTheCipherSuiteIsFoundAndRemembered(t *testing.T) {
	for name, tc := range map[string]struct {
		quirks quirks
		offers []byte
	}{
		"17 only":                    {quirks{suites: []types.CipherSuiteID{17}}, []byte{authSHA256}},
		"3 only":                     {quirks{suites: []types.CipherSuiteID{3}}, []byte{authSHA256, authSHA1}},
		"advertises 17 but fails it": {quirks{suites: []types.CipherSuiteID{17, 3}, deafTo17: true}, []byte{authSHA256, authSHA1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := startReference(t, tc.quirks)
			c := controllerAt(t, r.address, "uefi", admin)
			if tc.quirks.deafTo17 {
				c.timing.reply = 200 * time.Millisecond
			}
			for _, want := range [][]byte{tc.offers, tc.offers[len(tc.offers)-1:]} {
				_, err := c.Check(t.Context())
				must(t, err)
				if got := r.takeOffers(); !slices.Equal(got, want) {
					t.Errorf("offered algorithms %v, want %v", got, want)
				}
			}
			if n := r.bmc.Sessions.Count(); n != 0 {
				t.Errorf("%d sessions are left open", n)
			}
		})
	}
}

func TestAPinnedCipherSuiteIsObeyed(t *testing.T) {
	for name, tc := range map[string]struct {
		pinned  int
		suites  []types.CipherSuiteID
		offer   byte
		finding string
	}{
		"3, where 17 would work": {3, []types.CipherSuiteID{17, 3}, authSHA1, ""},
		"17, where only 3 works": {17, []types.CipherSuiteID{3}, authSHA256, "bmc.cipher_suite"},
	} {
		t.Run(name, func(t *testing.T) {
			r := startReference(t, quirks{suites: tc.suites})
			c, err := New(spec.BMC{URL: r.address, CipherSuite: tc.pinned}, admin, nil)
			must(t, err)
			if _, err := c.Check(t.Context()); tc.finding != "" {
				wantError(t, err, tc.finding)
			} else {
				must(t, err)
			}
			if got := r.takeOffers(); !slices.Equal(got, []byte{tc.offer}) {
				t.Errorf("offered algorithms %v, want only %d", got, tc.offer)
			}
		})
	}
}

func TestASlowBMCIsNotTakenForAWrongPassword(t *testing.T) {
	t.Parallel()
	r := startReference(t, quirks{suites: []types.CipherSuiteID{17}, delay: 600 * time.Millisecond})
	c := controllerAt(t, r.address, "uefi", admin)
	c.timing.reply = 500 * time.Millisecond
	_, err := c.Check(t.Context())
	must(t, err)
	if n := r.passwordTries(); n != 1 {
		t.Errorf("the password was tried %d times", n)
	}
}

func TestARunCancelledInTheHandshakeLeavesNoSession(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := startReference(t, quirks{loses: func(payload uint32) bool {
		if payload == payloadRAKP1 {
			cancel()
		}
		return false
	}})
	if _, err := controllerAt(t, r.address, "uefi", admin).Check(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	if n := r.bmc.Sessions.Count(); n != 0 {
		t.Errorf("%d sessions are left open", n)
	}
}

func TestIPMIDoesNotGoThroughTheBastion(t *testing.T) {
	r := startReference(t, quirks{})
	_, err := controllerAt(t, r.address, "uefi", admin).Via(func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the bastion was asked")
	}).Check(t.Context())
	must(t, err)
}

func TestTheSuiteWithoutAuthenticationIsNeverOffered(t *testing.T) {
	r := startReference(t, quirks{suites: []types.CipherSuiteID{0}})
	_, err := controllerAt(t, r.address, "uefi", admin).Check(t.Context())
	wantError(t, err, "cipher suite 17 or 3")
	if got := r.takeOffers(); !slices.Equal(got, []byte{authSHA256, authSHA1}) {
		t.Errorf("offered algorithms %v", got)
	}
}

func TestATwentyBytePasswordCountsInFull(t *testing.T) {
	const password = "twenty-bytes-exactly"
	r := startReference(t, quirks{password: password})
	_, err := controllerAt(t, r.address, "uefi", Credentials{"admin", password}).Check(t.Context())
	must(t, err)
	if _, err := controllerAt(t, r.address, "uefi", Credentials{"admin", password[:16]}).Check(t.Context()); !errors.Is(err, ErrLogin) {
		t.Errorf("the first 16 bytes gave %v, want ErrLogin", err)
	}
}

func TestABMCMayHaveAnIPv6AddressAndNoGUID(t *testing.T) {
	r := startReference(t, quirks{host: "::1"})
	info, err := controllerAt(t, r.address, "uefi", admin).Check(t.Context())
	if err != nil || info != (Info{}) {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestASilentBMCIsUnreachable(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer socket.Close()
	c := controllerAt(t, socket.LocalAddr().String(), "uefi", admin)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, byDeadline := c.Check(ctx)
	c = controllerAt(t, socket.LocalAddr().String(), "uefi", admin)
	c.timing.reply = 10 * time.Millisecond
	for _, err := range []error{byDeadline, c.Netboot(t.Context()), c.PowerOff(t.Context())} {
		wantError(t, err, socket.LocalAddr().String(), "IPMI over LAN")
		if !errors.Is(err, ErrUnreachable) {
			t.Errorf("got %v, want ErrUnreachable", err)
		}
	}
}

func TestNewRefusesWhatIPMICannotCarryWithoutPrintingIt(t *testing.T) {
	good := spec.BMC{URL: "ipmi://127.0.0.1:623", BootMode: "uefi"}
	for name, tc := range map[string]struct {
		bmc     spec.BMC
		login   Credentials
		finding string
	}{
		"21-byte password":        {good, Credentials{"admin", "canary" + strings.Repeat("x", 15)}, "20 bytes"},
		"14 characters, 22 bytes": {good, Credentials{"admin", "canary" + strings.Repeat("é", 8)}, "20 bytes"},
		"17-byte user name":       {good, Credentials{"canary" + strings.Repeat("x", 11), "p"}, "16 bytes"},
		"no user name":            {good, Credentials{"", "canary"}, "LIVEBOOT_BMC_USERNAME"},
		"login in the URL":        {spec.BMC{URL: "ipmi://admin:canary@127.0.0.1"}, admin, "bmc_credentials"},
		"another protocol":        {spec.BMC{URL: "https://127.0.0.1"}, admin, "ipmi://host"},
		"port out of range":       {spec.BMC{URL: "ipmi://127.0.0.1:70000"}, admin, "65535"},
		"unencrypted suite":       {spec.BMC{URL: good.URL, CipherSuite: 2}, admin, "encrypts nothing"},
		"TLS setting":             {spec.BMC{URL: good.URL, Insecure: true}, admin, "remove bmc.insecure"},
		"unknown boot mode":       {spec.BMC{URL: good.URL, BootMode: "bios"}, admin, "uefi or legacy"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := New(tc.bmc, tc.login, nil)
			wantError(t, err, tc.finding)
			if strings.Contains(err.Error(), "canary") {
				t.Errorf("error %q shows the login", err)
			}
		})
	}
}

package bmc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/bougou/go-ipmi/pkg/client"
	"github.com/bougou/go-ipmi/pkg/types"
)

// terms are what a login asks the BMC for.
type terms struct {
	suite     types.CipherSuiteID
	privilege types.PrivilegeLevel
}

// cipherSuites both authenticate and encrypt. They are tried rather than looked
// up, because BMCs advertise suites that they cannot use, and some take seconds
// not to answer the question. Suite 0 would accept any password.
var cipherSuites = []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3}

// resends is how often an unanswered packet is sent again.
const resends = 3

// login offers one suite at a time. Given several, the library would try a
// wrong password with each, and lock the account.
func (c *Controller) login(ctx context.Context) (*client.Client, error) {
	suites, remedy := cipherSuites, "enable IPMI 2.0 with cipher suite 17 or 3 on the BMC"
	if pinned := c.settings.CipherSuite; pinned != 0 {
		suites, remedy = []types.CipherSuiteID{types.CipherSuiteID(pinned)}, "enable that suite on the BMC, or change bmc.cipher_suite"
	}
	t := terms{suite: suites[0], privilege: types.PrivilegeLevelAdministrator}
	if agreed := c.agreed.Load(); agreed != nil {
		t = *agreed
	}
	untried := slices.DeleteFunc(slices.Clone(suites), func(s types.CipherSuiteID) bool { return s == t.suite })
	var findings []string
	var privilegeRefused bool
	var restarts int
	for {
		session, err := c.connect(ctx, t)
		if err == nil {
			c.agreed.Store(&t)
			return session, nil
		}
		if final := finalLoginError(ctx, err); final != nil {
			return nil, final
		}
		if mentions(err, stepChallenge) && silent(err) && restarts < 2 {
			// That step cannot be sent again, so a lost packet costs the handshake.
			restarts++
			continue
		}
		c.log.DebugContext(ctx, "the BMC refused a session", "cipher_suite", uint8(t.suite), "privilege", t.privilege.String(), "reason", lastClause(err))

		if deniesPrivilege(err) {
			if t.privilege == types.PrivilegeLevelAdministrator {
				// By the specification, this is enough for power and boot device.
				t.privilege = types.PrivilegeLevelOperator
				continue
			}
			privilegeRefused = true
		}
		findings = append(findings, fmt.Sprintf("suite %d: %s", t.suite, lastClause(err)))
		// A privilege limit may belong to the suite rather than the account.
		if len(untried) > 0 {
			t, untried = terms{suite: untried[0], privilege: types.PrivilegeLevelAdministrator}, untried[1:]
			continue
		}

		switch {
		case privilegeRefused:
			return nil, fmt.Errorf("%w: the account lacks the privilege; make it an operator or an administrator on the LAN channel", ErrLogin)
		case hasStatus(err, types.RmcpStatusCodeNoResToCreateSess, types.RmcpStatusCodeNoResToCreateSessAtRole):
			return nil, refusal{errors.New("all of the BMC's sessions are in use; close other IPMI clients, or wait a minute for theirs to expire")}
		case silent(err) && c.settings.CipherSuite == 0:
			return nil, unreachable(ctx, err)
		case silent(err):
			return nil, fmt.Errorf("%w to a login with cipher suite %d; %s", ErrUnreachable, t.suite, remedy)
		default:
			return nil, fmt.Errorf("no session could be opened (%s); %s", strings.Join(findings, "; "), remedy)
		}
	}
}

func (c *Controller) connect(ctx context.Context, t terms) (*client.Client, error) {
	// The library's own dialling ignores the context and garbles IPv6 addresses.
	conn, err := new(net.Dialer).DialContext(ctx, "udp", c.address())
	if err != nil {
		return nil, err
	}
	session, err := client.NewClient(c.host, c.port, c.credentials.Username, c.credentials.Password)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	session.WithUDPProxy(&socket{Conn: conn}).WithTimeout(c.timing.reply).WithRetry(resends).
		WithCipherSuiteID(t.suite).WithMaxPrivilegeLevel(t.privilege)
	// A handshake that is broken off may leave a session that nobody can close.
	ctx, cancel := outlast(ctx, c.timing.reply)
	defer cancel()
	if err := session.Connect(ctx); err != nil {
		// Only the last step leaves a session to log out of.
		if mentions(err, stepPrivilege) {
			_ = session.WithRetry(0).Close(context.WithoutCancel(ctx))
		}
		_ = conn.Close()
		return nil, err
	}
	return session, nil
}

// The library flattens the handshake's errors to text, so its steps and
// verdicts can be told apart only by their wording.
const (
	stepHello     = "Get Channel Authentication Capabilities"
	stepChallenge = "rakp1 failed"
	stepPrivilege = "SetSessionPrivilegeLevel"
)

// finalLoginError returns nil if other terms are worth a try.
func finalLoginError(ctx context.Context, err error) error {
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return fmt.Errorf("logging in: %w", ctx.Err())
	case ctx.Err() != nil, op != nil && op.Op == "dial", mentions(err, stepHello) && silent(err):
		return unreachable(ctx, err)
	case mentions(err, stepChallenge) && mentions(err, client.ErrRAKPAuthentication.Error()),
		hasStatus(err, types.RmcpStatusCodeInvalidIntegrityCheckValue):
		return fmt.Errorf("%w: the user name or the password is wrong; %s", ErrLogin, checkLogin)
	case hasStatus(err, types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength):
		return fmt.Errorf("%w: the user name is unknown, or its account is disabled; %s", ErrLogin, checkLogin)
	}
	return nil
}

func deniesPrivilege(err error) bool {
	if _, ok := types.IsResponseError(err); ok {
		return mentions(err, stepPrivilege)
	}
	return hasStatus(err, types.RmcpStatusCodeInvalidRole, types.RmcpStatusCodeUnauthorizedRoleOfPriLevel)
}

func hasStatus(err error, codes ...types.RmcpStatusCode) bool {
	return slices.ContainsFunc(codes, func(code types.RmcpStatusCode) bool {
		return mentions(err, types.NewRmcpStatusError(code).Error())
	})
}

func mentions(err error, text string) bool { return strings.Contains(err.Error(), text) }

// lastClause drops the library's account of its own call stack.
func lastClause(err error) string {
	clauses := strings.Split(err.Error(), "err: ")
	return clauses[len(clauses)-1]
}

package bmc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// link is a reference to another resource.
type link struct {
	To string `json:"@odata.id"`
}

type serviceRoot struct {
	Vendor                  string
	Systems, SessionService link
	Links                   struct{ Sessions link }
}

// open settles how to log in before it sends the password, since falling back
// from one way to the other would try a wrong one twice. It prefers HTTP Basic,
// which leaves nothing behind on the BMC even if this process is killed. It
// returns the link to the collection of systems.
func (s *service) open(ctx context.Context) (string, error) {
	a, err := s.exchange(ctx, request{method: http.MethodGet, link: "/redfish/v1/"})
	if err != nil {
		return "", err
	}
	var root serviceRoot
	switch {
	case a.status == http.StatusUnauthorized:
		// The root should be public. Where it is not, the paths are the standard ones.
		root.Systems.To, root.SessionService.To = "/redfish/v1/Systems", "/redfish/v1/SessionService"
	case a.status/100 == 3:
		return "", a.err()
	case a.status != http.StatusOK || json.Unmarshal(a.body, &root) != nil || root.Systems.To == "":
		return "", fmt.Errorf("there is no Redfish service with systems at /redfish/v1/ (%s); check that bmc.url leads to a BMC, and that Redfish is enabled on it", a.reason())
	default:
		if a, err = s.exchange(ctx, request{method: http.MethodGet, link: root.Systems.To}); err != nil {
			return "", err
		}
	}

	s.vendor = root.Vendor
	if s.sessions = root.Links.Sessions.To; s.sessions == "" && root.SessionService.To != "" {
		s.sessions = strings.TrimSuffix(root.SessionService.To, "/") + "/Sessions"
	}
	offered := slices.ContainsFunc(a.header.Values("WWW-Authenticate"), func(challenge string) bool {
		return strings.Contains(strings.ToLower(challenge), "basic")
	})
	// Basic cannot carry a user name with a colon.
	if s.basic = s.sessions == "" || offered && !strings.Contains(s.bmc.credentials.Username, ":"); s.basic {
		return root.Systems.To, nil
	}
	return root.Systems.To, s.login(ctx)
}

func (s *service) authorize(r *http.Request) {
	if s.basic {
		r.SetBasicAuth(s.bmc.credentials.Username, s.bmc.credentials.Password)
	} else if s.token != "" {
		r.Header.Set("X-Auth-Token", s.token)
	}
}

func (s *service) login(ctx context.Context) error {
	s.session, s.token = "", ""
	if ctx.Err() != nil {
		return fmt.Errorf("logging in: %w", ctx.Err())
	}
	body, err := json.Marshal(struct{ UserName, Password string }{s.bmc.credentials.Username, s.bmc.credentials.Password})
	if err != nil {
		return err
	}
	// Only the answer says which session to close, so a cancelled run waits for it.
	patient, cancel := outlast(ctx, s.bmc.timing.grace)
	defer cancel()
	a, err := s.exchange(patient, request{method: http.MethodPost, link: s.sessions, body: body})
	switch {
	case errors.Is(err, context.Canceled) && !errors.Is(err, errBusy):
		return exchangeError(ctx, request{method: http.MethodPost, link: s.sessions}, err)
	case err != nil:
		return err
	case a.status == http.StatusNotFound, a.status == http.StatusMethodNotAllowed, a.status == http.StatusNotImplemented:
		// The service is listed but absent, so nothing has judged the password.
		s.basic = true
		return nil
	case a.status == http.StatusBadRequest, a.status == http.StatusForbidden:
		// Some firmware says this of a wrong password.
		return fmt.Errorf("%w (%s); %s", ErrLogin, a.reason(), checkLogin)
	case a.err() != nil:
		return a.err()
	}

	var created link
	_ = json.Unmarshal(a.body, &created) // the header may be all there is
	// Behind a port forward, the BMC names itself by an address of its own.
	if location, err := url.Parse(cmp.Or(a.header.Get("Location"), created.To)); err == nil {
		s.session = location.EscapedPath()
	}
	if s.token = a.header.Get("X-Auth-Token"); s.token == "" {
		return errors.New("it accepted the login, but gave no session token; update its firmware, or use IPMI")
	}
	return nil
}

// do makes an error of any answer but success. It replaces a session that the
// BMC has forgotten, as one does when it restarts.
func (s *service) do(ctx context.Context, r request) (answer, error) {
	a, err := s.exchange(ctx, r)
	if err == nil && a.status == http.StatusUnauthorized && s.token != "" {
		_ = s.logout(ctx) // in case it is still there
		if err := s.login(ctx); err != nil {
			return answer{}, err
		}
		a, err = s.exchange(ctx, r)
	}
	if err != nil {
		return a, err
	}
	return a, a.err()
}

func (s *service) logout(ctx context.Context) error {
	if s.session == "" {
		return nil
	}
	a, err := s.exchange(ctx, request{method: http.MethodDelete, link: s.session})
	if err != nil || a.status == http.StatusUnauthorized || a.status == http.StatusNotFound {
		return err
	}
	return a.err()
}

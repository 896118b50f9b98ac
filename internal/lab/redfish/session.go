package redfish

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

type session struct {
	token string
	used  time.Time
}

// Sessions counts the sessions that are open.
func (s *Server) Sessions() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expireSessions()
	return len(s.sessions)
}

func (s *Server) sessionTimeout() time.Duration {
	return cmp.Or(s.config.Quirks.SessionTimeout, 30*time.Minute)
}

func (s *Server) expireSessions() {
	maps.DeleteFunc(s.sessions, func(_ string, open *session) bool { return time.Since(open.used) > s.sessionTimeout() })
}

// private lets only the account through.
func (s *Server) private(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.authenticated(r) {
			next(w, r)
		} else {
			s.challenge(w)
		}
	}
}

func (s *Server) authenticated(r *http.Request) bool {
	for _, open := range s.sessions {
		if open.token == r.Header.Get("X-Auth-Token") {
			open.used = time.Now()
			return true
		}
	}
	username, password, given := r.BasicAuth()
	return given && !s.config.Quirks.SessionsOnly && username == s.config.Username && password == s.config.Password
}

func (s *Server) challenge(w http.ResponseWriter) {
	if !s.config.Quirks.SessionsOnly {
		w.Header().Set("WWW-Authenticate", `Basic realm="Redfish"`)
	}
	fail(w, http.StatusUnauthorized, "NoValidSession", "The request has no valid login.")
}

func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	given, ok := decode[struct{ UserName, Password string }](w, r)
	if !ok {
		return
	}
	if given.UserName != s.config.Username || given.Password != s.config.Password {
		s.challenge(w)
		return
	}
	if limit := s.config.Quirks.SessionLimit; limit > 0 && len(s.sessions) >= limit {
		fail(w, http.StatusServiceUnavailable, "SessionLimitExceeded", "No more sessions can be opened.")
		return
	}
	s.logins++
	id := strconv.Itoa(s.logins)
	s.sessions[id] = &session{token: rand.Text(), used: time.Now()}
	w.Header().Set("X-Auth-Token", s.sessions[id].token)
	if !s.config.Quirks.NoSessionLocation {
		w.Header().Set("Location", sessionsPath+"/"+id)
	}
	reply(w, http.StatusCreated, s.describeSession(id))
}

func (s *Server) logout(w http.ResponseWriter, r *http.Request) {
	if s.sessions[r.PathValue("id")] == nil {
		notFound(w, r)
		return
	}
	delete(s.sessions, r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) getSession(w http.ResponseWriter, r *http.Request) {
	if s.sessions[r.PathValue("id")] == nil {
		notFound(w, r)
		return
	}
	reply(w, http.StatusOK, s.describeSession(r.PathValue("id")))
}

func (s *Server) describeSession(id string) sessionResource {
	return sessionResource{
		resource: resource{Path: sessionsPath + "/" + id, Type: "#Session.v1_3_0.Session", ID: id, Name: "Session"},
		UserName: s.config.Username,
	}
}

func (s *Server) listSessions(w http.ResponseWriter, _ *http.Request) {
	var members []link
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		members = append(members, link{sessionsPath + "/" + id})
	}
	reply(w, http.StatusOK, newCollection(sessionsPath, "SessionCollection", members))
}

func (s *Server) getSessionService(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, sessionService{
		resource:       resource{Path: sessionServicePath, Type: "#SessionService.v1_1_8.SessionService", ID: "SessionService", Name: "Session Service"},
		ServiceEnabled: true,
		SessionTimeout: int(s.sessionTimeout().Seconds()),
		Sessions:       link{sessionsPath},
	})
}

package etcd

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

var (
	// ErrTooFew means that the cluster is too small to do without any voter.
	ErrTooFew = errors.New("etcd has fewer than three voting members, so it is unavailable while one is down")
	// ErrQuorum means that etcd lacks a quorum, or would after the change.
	ErrQuorum = errors.New("etcd would be without quorum")
	// ErrLastMember means that no voter would be left.
	ErrLastMember = errors.New("the last voting member cannot leave etcd")
)

// Member is one member of the cluster, as it was when probed.
type Member struct {
	ID uint64
	// Name is empty until the member has started for the first time.
	Name       string
	PeerURLs   []string
	ClientURLs []string
	Learner    bool
	// Healthy means that the member is in touch with a quorum.
	Healthy bool
	// Running means that it answered at all. During an election no member is
	// healthy, yet stopping a running one could cost the quorum.
	Running bool
	// Version is empty unless it is running.
	Version string
}

func (m Member) String() string {
	if m.Name == "" {
		return fmt.Sprintf("%x (never started)", m.ID)
	}
	return m.Name
}

// Members is the whole membership.
type Members []Member

// Find returns the member with this name or, failing that, this peer address.
func (ms Members) Find(name string, ip netip.Addr) (Member, bool) {
	for _, m := range ms {
		if name != "" && m.Name == name {
			return m, true
		}
	}
	for _, m := range ms {
		if slices.ContainsFunc(m.PeerURLs, func(peer string) bool { return isAt(peer, ip) }) {
			return m, true
		}
	}
	return Member{}, false
}

func isAt(peerURL string, ip netip.Addr) bool {
	u, err := url.Parse(peerURL)
	if err != nil {
		return false
	}
	host, err := netip.ParseAddr(u.Hostname())
	return err == nil && host.Unmap() == ip.Unmap()
}

// Voters counts the members that are not learners.
func (ms Members) Voters() int {
	return ms.count(func(m Member) bool { return !m.Learner })
}

// HasQuorum reports whether a voter is healthy, which none is without a quorum.
func (ms Members) HasQuorum() bool { return ms.healthyVoters() > 0 }

// HasQuorumWithout reports whether the other healthy voters are a quorum of all voters.
func (ms Members) HasQuorumWithout(id uint64) bool {
	return ms.without(id).healthyVoters() >= quorum(ms.Voters())
}

// Margin is how many more healthy voters may fail. It is negative exactly when
// there is no quorum: one that rests on voters out of our reach has a margin of 0.
func (ms Members) Margin() int {
	margin := ms.healthyVoters() - quorum(ms.Voters())
	if ms.HasQuorum() {
		return max(margin, 0)
	}
	return margin
}

func (ms Members) healthyVoters() int {
	return ms.count(func(m Member) bool { return !m.Learner && m.Healthy })
}

// CanStop returns nil if the member is already down, has no vote, or the others
// hold a quorum. Otherwise it returns ErrTooFew or ErrQuorum.
func (ms Members) CanStop(id uint64) error {
	m, ok := ms.byID(id)
	if !ok || m.Learner || (!m.Healthy && !m.Running) {
		return nil
	}
	if ms.Voters() < 3 {
		return ErrTooFew
	}
	return ms.without(id).need(quorum(ms.Voters()), "stopping "+m.String())
}

// CanRemove returns nil if the cluster can agree on the removal, and the voters
// that remain have a healthy quorum. Otherwise it returns ErrLastMember or
// ErrQuorum.
func (ms Members) CanRemove(id uint64) error {
	m, ok := ms.byID(id)
	if !ok {
		return nil
	}
	rest := ms.without(id)
	if rest.Voters() == 0 {
		return ErrLastMember
	}
	action := "removing " + m.String()
	if err := ms.need(quorum(ms.Voters()), action); err != nil {
		return err
	}
	return rest.need(quorum(rest.Voters()), action)
}

func quorum(voters int) int { return voters/2 + 1 }

func (ms Members) need(voters int, action string) error {
	healthy := ms.healthyVoters()
	if healthy >= voters {
		return nil
	}
	var sick []string
	for _, m := range ms {
		if !m.Learner && !m.Healthy {
			sick = append(sick, m.String())
		}
	}
	return fmt.Errorf("%w: %s takes %d healthy voting members, and it can count on %d; first repair %s",
		ErrQuorum, action, voters, healthy, strings.Join(sick, ", "))
}

func (ms Members) byID(id uint64) (Member, bool) {
	i := slices.IndexFunc(ms, func(m Member) bool { return m.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return ms[i], true
}

func (ms Members) without(id uint64) Members {
	return slices.DeleteFunc(slices.Clone(ms), func(m Member) bool { return m.ID == id })
}

func (ms Members) count(match func(Member) bool) int {
	n := 0
	for _, m := range ms {
		if match(m) {
			n++
		}
	}
	return n
}

package disruption

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/bmc"
	"github.com/liveboot/terraform-provider-liveboot/internal/etcd"
	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var errSilent = errors.New("no answer")

// scene is a cluster of c1, c2, c3, w1 and w2, of which the zero value is in good health.
type scene struct {
	node   string
	answer evidence.Answer
	// down are the machines that a witness sees as such.
	down []string
	off  bool
	// dark leaves no witness, and hidden an API server that answers all the same.
	dark, hidden bool
	isNew        bool
	// voters is how many members etcd has, if not three.
	voters int
	edit   func(*evidence.Observation, []kube.Node)
}

func addressOf(name string) string {
	return fmt.Sprint("192.0.2.", 1+slices.Index([]string{"c1", "c2", "c3", "w1", "w2"}, name))
}

func (s scene) observation() evidence.Observation {
	var o evidence.Observation
	o.Name, o.Role, o.Address, o.MAC, o.Pin = s.node, spec.Worker, addressOf(s.node), "52:54:00:00:00:01", "key"
	o.IP, o.BMC, o.Power = netip.MustParseAddr(o.Address), &spec.BMC{URL: "ipmi://bmc"}, evidence.Known(bmc.Info{On: !s.off})
	if s.node[0] == 'c' {
		o.Role = spec.Controller
	}
	o.Cluster = spec.Cluster{ID: "id", MaxUnavailable: 1, ControllerAddresses: []string{addressOf("c1"), addressOf("c2"), addressOf("c3")}}
	o.Login = evidence.Login{Answer: s.answer, Problem: errSilent}
	if s.answer == evidence.LetIn {
		year := nodeapi.Validity{Until: time.Now().AddDate(1, 0, 0)}
		o.Login.Identity = nodeapi.Identity{MACs: []spec.MAC{o.MAC}, Liveboot: true}
		o.Login.Status = nodeapi.Status{Record: &nodeapi.Record{ClusterID: "id", Joined: true}, Certificates: nodeapi.Certificates{ControlPlane: year, Kubelet: year}}
	}
	var nodes []kube.Node
	view := etcd.View{HasKubernetes: true}
	for i, name := range []string{"c1", "c2", "c3", "w1", "w2"} {
		up := !slices.Contains(s.down, name)
		nodes = append(nodes, kube.Node{Name: name, Ready: up, ControlPlane: name[0] == 'c'})
		if i < cmp.Or(s.voters, 3) {
			view.Members = append(view.Members, etcd.Member{ID: uint64(i + 1), Name: name, PeerURLs: []string{"https://" + addressOf(name) + ":2380"}, Running: up, Healthy: up})
		}
	}
	for _, name := range []string{"c1", "c2", "c3"} {
		c := evidence.Controller{Address: addressOf(name), IP: netip.MustParseAddr(addressOf(name)), Serving: evidence.Known(s.hidden)}
		if !s.dark && !slices.Contains(s.down, name) {
			c.Etcd, c.Serving, o.Peers.Nodes = evidence.Known(view), evidence.Known(true), evidence.Known(nodes)
		}
		o.Peers.Controllers = append(o.Peers.Controllers, c)
	}
	o.Peers.Pinned, o.Peers.Permit = evidence.Known(o.Cluster.ControllerAddresses), evidence.Known(s.isNew)
	if s.isNew {
		o.Pin = ""
	}
	if s.edit != nil {
		s.edit(&o, nodes)
	}
	return o
}

// outcome names a verdict, in the words of the tables below.
func outcome(v Verdict, err error) string {
	if err != nil {
		return "refused"
	}
	name := map[Activity]string{Preparing: "free", Repairing: "repair", RestartingStopped: "stopped", ResettingBlind: "blind", Disrupting: "turn"}[v.Activity]
	if v.Drain {
		name += "+drain"
	}
	return name
}

var (
	edit    = Request{Harm: CutsPower}
	taint   = Request{Harm: CutsPower, Ordered: true}
	removal = Request{Harm: Removes}
)

func TestWhatTheEvidenceAllows(t *testing.T) {
	const in, silent, refused = evidence.LetIn, evidence.Silent, evidence.Refused
	for name, c := range map[string]struct {
		scene
		liveness             evidence.Liveness
		edit, taint, removal string
	}{
		"a controller that is up":      {scene{node: "c1", answer: in}, evidence.Up, "turn+drain", "turn+drain", "turn+drain"},
		"a worker that is up":          {scene{node: "w1", answer: in}, evidence.Up, "turn+drain", "turn+drain", "turn+drain"},
		"up, and its BMC says off":     {scene{node: "w1", answer: in, off: true}, evidence.Up, "turn+drain", "turn+drain", "turn+drain"},
		"off, and still Ready":         {scene{node: "w1", answer: silent, off: true}, evidence.Off, "repair", "repair", "refused"},
		"off, and not Ready":           {scene{node: "w1", answer: silent, off: true, down: []string{"w1"}}, evidence.Off, "repair", "repair", "repair"},
		"off, in a blackout":           {scene{node: "c1", answer: silent, off: true, dark: true}, evidence.Off, "repair", "repair", "repair"},
		"off, beside hidden survivors": {scene{node: "c1", answer: silent, off: true, dark: true, hidden: true}, evidence.Off, "repair", "repair", "refused"},
		"off, says another's BMC":      {scene{node: "c1", answer: silent, off: true}, evidence.CutOff, "refused", "refused", "refused"},
		"a controller that is down":    {scene{node: "c1", answer: silent, down: []string{"c1"}}, evidence.Down, "repair", "repair", "repair"},
		"a worker that is down":        {scene{node: "w1", answer: silent, down: []string{"w1"}}, evidence.Down, "repair", "repair", "repair"},
		"a controller that is cut off": {scene{node: "c1", answer: silent}, evidence.CutOff, "refused", "turn+drain", "refused"},
		"a worker that is cut off":     {scene{node: "w1", answer: silent}, evidence.CutOff, "refused", "turn+drain", "refused"},
		"cut off, and needed":          {scene{node: "c1", answer: silent, down: []string{"c2"}}, evidence.CutOff, "refused", "refused", "refused"},
		"it refuses our key":           {scene{node: "w1", answer: refused}, evidence.Stranger, "refused", "turn+drain", "refused"},
		"it refuses, and is NotReady":  {scene{node: "w1", answer: refused, down: []string{"w1"}}, evidence.Stranger, "refused", "repair", "refused"},
		"an API server answers":        {scene{node: "c1", answer: silent, dark: true, hidden: true}, evidence.Undetermined, "refused", "refused", "refused"},
		"nothing answers":              {scene{node: "c1", answer: silent, dark: true}, evidence.Undetermined, "refused", "blind", "refused"},
		"a worker in the dark":         {scene{node: "w1", answer: silent, dark: true}, evidence.Undetermined, "refused", "refused", "refused"},
		"the cluster has never formed": {scene{node: "w1", answer: silent, dark: true, isNew: true}, evidence.Undetermined, "refused", "free", "refused"},
		"a permit beside a cluster":    {scene{node: "c1", answer: silent, dark: true, hidden: true, isNew: true}, evidence.Undetermined, "refused", "refused", "refused"},
		"the bastion has failed":       {scene{node: "c1", answer: evidence.NotReached, down: []string{"c1"}}, evidence.Undetermined, "refused", "refused", "refused"},
		"only the endpoint answers": {
			scene{node: "c1", answer: silent, dark: true, edit: func(o *evidence.Observation, _ []kube.Node) { o.Peers.EndpointAnswers = true }},
			evidence.Undetermined, "refused", "refused", "refused",
		},
		"a probe could not be made": {
			scene{node: "c1", answer: silent, dark: true, edit: func(o *evidence.Observation, _ []kube.Node) {
				o.Peers.Controllers[1].Serving = evidence.Unknown[bool](errSilent)
			}},
			evidence.Undetermined, "refused", "refused", "refused",
		},
		"the witness has no list of Nodes": {
			scene{node: "w1", answer: silent, edit: func(o *evidence.Observation, _ []kube.Node) { o.Peers.Nodes = evidence.Unknown[[]kube.Node](errSilent) }},
			evidence.Undetermined, "refused", "refused", "refused",
		},
		"only its member is seen to run": {
			scene{node: "c1", answer: silent, edit: func(_ *evidence.Observation, nodes []kube.Node) { nodes[0].Ready = false }},
			evidence.CutOff, "refused", "turn", "refused",
		},
		"it shows another host key": {
			scene{node: "w1", answer: silent, down: []string{"w1"}, edit: func(o *evidence.Observation, _ []kube.Node) { o.Login.OtherKey = true }},
			evidence.Stranger, "refused", "repair", "refused",
		},
		"it shows another MAC": {
			scene{node: "w1", answer: in, down: []string{"w1"}, edit: func(o *evidence.Observation, _ []kube.Node) { o.Login.Identity.MACs = nil }},
			evidence.Stranger, "refused", "repair", "refused",
		},
		"the bastion has failed, in the dark": {scene{node: "c1", answer: evidence.NotReached, dark: true}, evidence.Undetermined, "refused", "refused", "refused"},
		"down, and never a node": {
			scene{node: "w3", answer: silent, isNew: true}, evidence.Down, "free", "free", "repair",
		},
		"down, and known only by its pin":       {scene{node: "w3", answer: silent}, evidence.Down, "repair", "repair", "repair"},
		"its vote may be what holds the quorum": {scene{node: "c1", answer: silent, down: []string{"c1", "c2"}}, evidence.Undetermined, "refused", "refused", "refused"},
	} {
		o := c.observation()
		got := []string{o.Liveness().String(), outcome(Judge(edit, o, nil)), outcome(Judge(taint, o, nil)), outcome(Judge(removal, o, nil))}
		if want := []string{c.liveness.String(), c.edit, c.taint, c.removal}; !slices.Equal(got, want) {
			t.Errorf("%s: the liveness, an edit, a taint and a removal are %q, want %q", name, got, want)
		}
	}
}

func TestWhatTheClusterCanSpare(t *testing.T) {
	mark := func(i int, change func(*kube.Node)) func(*evidence.Observation, []kube.Node) {
		return func(_ *evidence.Observation, nodes []kube.Node) { change(&nodes[i]) }
	}
	foreign := func(o *evidence.Observation, _ []kube.Node) {
		o.Login.Identity.Liveboot, o.Login.Status, o.PinIsForeign = false, nodeapi.Status{}, true
	}
	declare := func(n int) func(*evidence.Observation, []kube.Node) {
		return func(o *evidence.Observation, _ []kube.Node) {
			o.Cluster.ControllerAddresses = o.Cluster.ControllerAddresses[:n]
		}
	}
	unjoined := func(o *evidence.Observation, _ []kube.Node) { o.Login.Status.Record.Joined = false }
	lapsed := func(o *evidence.Observation, _ []kube.Node) {
		o.Login.Status.Record.Role, o.Login.Status.Certificates = spec.Controller, nodeapi.Certificates{}
	}
	// Its own member answers, and has no quorum behind it.
	ownViewOnly := func(o *evidence.Observation, _ []kube.Node) {
		members := etcd.Members{{ID: 1, Name: "c1", Running: true, PeerURLs: []string{"https://192.0.2.1:2380"}}, {ID: 2, Name: "c2"}, {ID: 3, Name: "c3"}}
		o.Peers.Controllers[0].Etcd = evidence.Known(etcd.View{HasKubernetes: true, Members: members})
	}
	runsInPair := func(o *evidence.Observation, i int) {
		members := etcd.Members{{ID: 1, Name: "c1", PeerURLs: []string{"https://192.0.2.1:2380"}}, {ID: 2, Name: "c2", PeerURLs: []string{"https://192.0.2.2:2380"}}}
		members[i].Running = true
		o.Peers.Controllers[i].Etcd = evidence.Known(etcd.View{HasKubernetes: true, Members: members})
	}
	oneOfTwo := func(o *evidence.Observation, _ []kube.Node) { runsInPair(o, 0) }
	twoApart := func(o *evidence.Observation, _ []kube.Node) { runsInPair(o, 0); runsInPair(o, 1) }
	forced := Request{Harm: Removes, Forced: true}
	for name, c := range map[string]struct {
		scene
		request   Request
		takenDown []string
		want      string
	}{
		"another worker is not Ready":       {scene{node: "w1", down: []string{"w2"}}, edit, nil, "refused"},
		"another was left drained":          {scene{node: "w1", edit: mark(4, func(n *kube.Node) { n.Drained = true })}, edit, nil, "refused"},
		"another has not come back":         {scene{node: "w1", edit: mark(4, func(n *kube.Node) { n.Returning = true })}, edit, nil, "refused"},
		"another still reads Ready":         {scene{node: "w1"}, edit, []string{"w2"}, "refused"},
		"a higher limit":                    {scene{node: "w1", down: []string{"w2"}, edit: func(o *evidence.Observation, _ []kube.Node) { o.Cluster.MaxUnavailable = 2 }}, edit, nil, "turn+drain"},
		"a controller is not a worker":      {scene{node: "w1", down: []string{"c2"}}, edit, nil, "turn+drain"},
		"one that is down is repaired":      {scene{node: "w1", down: []string{"w1", "w2"}}, edit, nil, "repair"},
		"a new one disrupts nothing":        {scene{node: "w3", down: []string{"w2"}}, taint, nil, "free"},
		"a worker, with no witness":         {scene{node: "w1", dark: true}, edit, nil, "refused"},
		"a removal keeps to the limit":      {scene{node: "w1", down: []string{"w2"}}, removal, nil, "refused"},
		"unless it is forced":               {scene{node: "w1", down: []string{"w2"}}, forced, nil, "turn+drain"},
		"force passes a controller's gate":  {scene{node: "w1", edit: mark(1, func(n *kube.Node) { n.Returning = true })}, forced, nil, "turn+drain"},
		"an edit does not":                  {scene{node: "w1", edit: mark(1, func(n *kube.Node) { n.Returning = true })}, edit, nil, "refused"},
		"force erases a worker undrained":   {scene{node: "w1", dark: true, hidden: true}, forced, nil, "repair"},
		"two that have not come back":       {scene{node: "w1", edit: func(_ *evidence.Observation, nodes []kube.Node) { nodes[3].Returning, nodes[4].Returning = true, true }}, edit, nil, "repair+drain"},
		"an unjoined worker, in the dark":   {scene{node: "w1", dark: true, edit: unjoined}, taint, nil, "free"},
		"a controller that is no member":    {scene{node: "c3", voters: 2, down: []string{"c3"}}, taint, nil, "free"},
		"and its removal":                   {scene{node: "c3", voters: 2, down: []string{"c3"}}, removal, nil, "repair"},
		"one that has lapsed is renewed":    {scene{node: "c1", down: []string{"c2"}, edit: lapsed}, Request{Harm: RestartsEtcd}, nil, "repair"},
		"a member that runs with no quorum": {scene{node: "c1", dark: true, edit: ownViewOnly}, edit, nil, "refused"},
		"one of two, and the other is down": {scene{node: "c1", dark: true, edit: oneOfTwo}, edit, nil, "refused"},
		"whose repair a turn would block":   {scene{node: "c1", dark: true, edit: oneOfTwo}, Request{Harm: RestartsServices}, nil, "refused"},
		"the one that is down goes first":   {scene{node: "c2", dark: true, edit: oneOfTwo}, edit, nil, "stopped"},
		"a taint names the one that runs":   {scene{node: "c1", dark: true, edit: oneOfTwo}, taint, nil, "stopped"},
		"two that run, and do not meet":     {scene{node: "c1", dark: true, edit: twoApart}, edit, nil, "stopped"},
		"only its own API server answers": {scene{node: "c1", dark: true, edit: func(o *evidence.Observation, nodes []kube.Node) {
			declare(1)(o, nodes)
			o.Peers.Controllers[0].Serving = evidence.Known(true)
		}}, edit, nil, "repair"},
		"its own API server is down too": {scene{node: "c1", edit: func(o *evidence.Observation, _ []kube.Node) {
			o.Peers.Controllers[0].Serving, o.Peers.Controllers[1].Serving = evidence.Known(false), evidence.Known(false)
		}}, edit, nil, "turn+drain"},
		"the last copy, replaced by force":   {scene{node: "c1", dark: true}, Request{Harm: Removes, Replaced: true, Forced: true}, nil, "refused"},
		"the power action drains nothing":    {scene{node: "w1"}, Request{Harm: CutsPower, Ordered: true, Undrained: true}, nil, "turn"},
		"another member is down":             {scene{node: "c1", down: []string{"c2"}}, edit, nil, "refused"},
		"its own member is down":             {scene{node: "c1", down: []string{"c1"}}, edit, nil, "repair"},
		"its own member may vote unseen":     {scene{node: "c1", down: []string{"c1", "c2"}}, edit, nil, "refused"},
		"another API server is down":         {scene{node: "c1", edit: func(o *evidence.Observation, _ []kube.Node) { o.Peers.Controllers[1].Serving = evidence.Known(false) }}, edit, nil, "refused"},
		"another controller is not back":     {scene{node: "c1", edit: mark(1, func(n *kube.Node) { n.Returning = true })}, edit, nil, "refused"},
		"the third member has yet to join":   {scene{node: "c1", voters: 2}, edit, nil, "refused"},
		"which only etcd's restart awaits":   {scene{node: "c1", voters: 2}, Request{Harm: RestartsServices}, nil, "turn"},
		"only two are declared":              {scene{node: "c1", voters: 2, edit: declare(2)}, edit, nil, "turn+drain"},
		"an API server, and no view of etcd": {scene{node: "c1", dark: true, hidden: true}, edit, nil, "refused"},
		"the cluster has stopped":            {scene{node: "c1", dark: true}, edit, nil, "stopped"},
		"a foreign controller":               {scene{node: "c1", edit: foreign}, taint, nil, "turn+drain"},
		"the only one, and foreign":          {scene{node: "c1", voters: 1, edit: foreign}, taint, nil, "refused"},
		"a foreign one, with no witness":     {scene{node: "c1", dark: true, edit: foreign}, taint, nil, "refused"},
		"a foreign worker, with no witness":  {scene{node: "w1", dark: true, edit: foreign}, taint, nil, "refused"},
		"a removal that costs the quorum":    {scene{node: "c1", down: []string{"c2"}}, removal, nil, "refused"},
		"the last controller, too early":     {scene{node: "c1", voters: 1}, removal, nil, "refused"},
		"the last copy of etcd's data":       {scene{node: "c1", dark: true}, removal, nil, "refused"},
		"the traces of one that serves":      {scene{node: "w1"}, Request{Harm: Removes, TracesOnly: true}, nil, "refused"},
		"the traces of one that is gone":     {scene{node: "w1", down: []string{"w1"}}, Request{Harm: Removes, TracesOnly: true}, nil, "repair"},
	} {
		c.answer = evidence.LetIn
		if v, err := Judge(c.request, c.observation(), c.takenDown); outcome(v, err) != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, outcome(v, err), err, c.want)
		}
	}
}

func TestARefusalNamesTheWayOut(t *testing.T) {
	noBMC := func(o *evidence.Observation, _ []kube.Node) { o.BMC = nil }
	for ending, s := range map[string]scene{
		ForceAdvice: {node: "w1", answer: evidence.LetIn, down: []string{"w2"}},
		"switch it off so that its BMC shows it to be down, or forget it with terraform state rm": {node: "w1", answer: evidence.Silent},
		"If it is dead, forget it with terraform state rm":                                        {node: "w1", answer: evidence.Silent, edit: noBMC},
	} {
		o := s.observation()
		_, err := Judge(removal, o, nil)
		if err == nil || !strings.HasSuffix(err.Error(), ending) || strings.Contains(err.Error(), "there is no bmc") != (o.BMC == nil) {
			t.Errorf("got %v, want it to end with %q", err, ending)
		}
	}
}

func TestTheMarginInWords(t *testing.T) {
	var members etcd.Members
	for i, want := range []string{"the next failure", "the next failure", "one more controller", "one more controller", "2 more controllers"} {
		members = append(members, etcd.Member{ID: uint64(i + 1), Running: true, Healthy: true})
		if got := Margin(members); !strings.Contains(got, want) {
			t.Errorf("with %d members: %s", len(members), got)
		}
	}
}

package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// maxProblems keeps the answer to a text that is no patch at all short and quick.
const maxProblems = 20

// Check returns an error for each field that the patches leave set and that a version of Kubernetes
// lacks, or that has a value of the wrong type. No error quotes a value. Of a version that
// is empty or newer than the table, only the types of known fields are checked.
func Check(patches []spec.Patch, kubernetes string) []error {
	c := checker{minor: spec.Minor(kubernetes)}
	for _, c.kind = range slices.Sorted(maps.Keys(kinds().members)) {
		root := kinds().members[c.kind]
		c.value(root, "", json.RawMessage(spec.MergePatches(patches, c.kind).JSON))
		for _, patch := range patches {
			if patch.Kind == c.kind {
				c.removals(root, "", json.RawMessage(patch.JSON))
			}
		}
	}
	return c.problems
}

// CheckKubelet is Check for a kubelet_config, which may be empty.
func CheckKubelet(settings, kubernetes string) []error {
	if settings == "" {
		return nil
	}
	return Check([]spec.Patch{{Kind: spec.KubeletConfiguration, JSON: settings}}, kubernetes)
}

type checker struct {
	minor    int
	kind     string
	problems []error
}

func (c *checker) refuse(format string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, fmt.Errorf(format, args...))
	}
}

type mapping = map[string]json.RawMessage

func fits[T any](value json.RawMessage) bool { return json.Unmarshal(value, new(T)) == nil }

// forms says, for each type in the table, which values the components can read.
var forms = map[string]struct {
	fits func(json.RawMessage) bool
	want string
}{
	"object":   {fits[mapping], "a mapping"},
	"map":      {fits[mapping], "a mapping"},
	"list":     {fits[[]json.RawMessage], "a list"},
	"string":   {fits[string], "text; quote it if it looks like a number or a boolean"},
	"bool":     {fits[bool], "true or false, without quotes"},
	"int32":    {fits[int32], "a whole number of up to 2147483647, without quotes"},
	"int64":    {fits[int64], "a whole number, without quotes"},
	"uint32":   {fits[uint32], "a whole number from 0 to 4294967295, without quotes"},
	"float32":  {fits[float32], "a number, without quotes"},
	"float64":  {fits[float64], "a number, without quotes"},
	"duration": {fits[metav1.Duration], "a duration in hours, minutes or seconds, like 24h or 1m30s"},
	"quantity": {fits[resource.Quantity], "a quantity, like 100Mi"},
	"interval": {func(v json.RawMessage) bool { return fits[metav1.Duration](v) || fits[int64](v) }, "a duration, like 5s"},
}

func (c *checker) value(f *field, path string, value json.RawMessage) {
	if form := forms[f.form]; string(value) != "null" && !form.fits(value) {
		c.refuse("%s in %s must be %s", path, c.kind, form.want)
		return
	}
	// At most one of these can be read.
	var items []json.RawMessage
	var members mapping
	_, _ = json.Unmarshal(value, &items), json.Unmarshal(value, &members)
	for i, item := range items {
		c.value(f.members["*"], fmt.Sprintf("%s[%d]", path, i), item)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		switch member, at := f.members[name], below(path, name); {
		case f.form == "map":
			c.value(f.members["*"], at, members[name])
		case member == nil:
			c.unknown(f, path, name)
		case !isKnown(c.minor) || member.isIn(c.minor):
			c.value(member, at, members[name])
		case c.minor < member.first:
			c.refuse("%s has %s only from Kubernetes 1.%d on; take it out until the edit that upgrades to that", c.kind, at, member.first)
		default:
			c.refuse("%s has %s only up to Kubernetes 1.%d; take it out", c.kind, at, member.last)
		}
	}
}

// removals finds the misspelt names that are set to null, which leave no trace once patches are merged.
func (c *checker) removals(f *field, path string, value json.RawMessage) {
	var members mapping
	if f.form != "object" || json.Unmarshal(value, &members) != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if member := f.members[name]; member != nil {
			c.removals(member, below(path, name), members[name])
		} else if string(members[name]) == "null" {
			c.unknown(f, path, name)
		}
	}
}

func (c *checker) unknown(parent *field, path, name string) {
	if isKnown(c.minor) && len(c.problems) < maxProblems {
		c.refuse("%s has no field %s; %s", c.kind, below(path, name), advise(c.kind, parent, path, name))
	}
}

func below(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

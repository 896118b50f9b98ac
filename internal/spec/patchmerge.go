package spec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// KubeletFlags is the path of the kubelet's flags, for init and for join.
const KubeletFlags = "nodeRegistration.kubeletExtraArgs"

// A NamedList is one whose entries merge by name. A patch replaces any other list whole.
type NamedList struct{ Kind, Path string }

// NamedLists are kubeadm's lists of flags, volumes and variables.
var NamedLists = []NamedList{
	{InitConfiguration, KubeletFlags},
	{JoinConfiguration, KubeletFlags},
	{ClusterConfiguration, "apiServer.extraArgs"},
	{ClusterConfiguration, "apiServer.extraVolumes"},
	{ClusterConfiguration, "apiServer.extraEnvs"},
	{ClusterConfiguration, "controllerManager.extraArgs"},
	{ClusterConfiguration, "controllerManager.extraVolumes"},
	{ClusterConfiguration, "controllerManager.extraEnvs"},
	{ClusterConfiguration, "scheduler.extraArgs"},
	{ClusterConfiguration, "scheduler.extraVolumes"},
	{ClusterConfiguration, "scheduler.extraEnvs"},
	{ClusterConfiguration, "etcd.local.extraArgs"},
	{ClusterConfiguration, "etcd.local.extraEnvs"},
}

// An entry is one of a named list.
type entry object

func (e entry) name() string { return string(e["name"]) }

// deletes goes by the mark that strategic merge patches have.
func (e entry) deletes() bool { return string(e["$patch"]) == `"delete"` }

func (e entry) isIn(list []entry) bool {
	return slices.ContainsFunc(list, func(other entry) bool { return other.name() == e.name() })
}

// entries is nil unless the patch has a list of mappings at that path.
func (p Patch) entries(path string) (list []entry) {
	if json.Unmarshal(p.Field(path), &list) != nil {
		return nil
	}
	return list
}

// mergeEntries has all the later entries of a name take the place of all the earlier
// ones, since a flag may be repeated. The order counts for variables that refer to others.
func mergeEntries(earlier, later []entry) []entry {
	var merged []entry
	if slices.ContainsFunc(earlier, func(e entry) bool { return !e.isIn(later) }) {
		rest := later
		for _, old := range earlier {
			if !old.isIn(later) {
				merged = append(merged, old)
				continue
			}
			merged = append(merged, slices.DeleteFunc(slices.Clone(rest), func(e entry) bool { return e.name() != old.name() })...)
			rest = without(rest, []entry{old}, entry.name)
		}
		later = rest
	}
	return slices.DeleteFunc(append(append([]entry{}, merged...), later...), entry.deletes)
}

// With returns the patch with a value at a dotted path.
func (p Patch) With(path string, value json.RawMessage) Patch {
	name, below, isNested := strings.Cut(path, ".")
	level := object{}
	_ = json.Unmarshal([]byte(p.JSON), &level) // it stays empty if the patch has nothing here
	if isNested {
		value = json.RawMessage(Patch{JSON: string(level[name])}.With(below, value).JSON)
	}
	level[name] = value
	return Patch{Kind: p.Kind, JSON: string(marshal(level))}
}

// ResolveLists returns plain JSON merge patches, in which each named list has
// the entries that it keeps of the patches before.
func ResolveLists(patches []Patch) []Patch {
	resolved, _ := resolveLists(patches)
	return resolved
}

func resolveLists(patches []Patch) (resolved []Patch, problems []error) {
	resolved = slices.Clone(patches)
	for _, list := range NamedLists {
		var kept []entry
		for i, patch := range resolved {
			if patch.Kind != list.Kind || !patch.touches(list.Path) {
				continue
			}
			later := patch.entries(list.Path)
			if len(later) == 0 {
				kept = nil
				continue
			}
			for _, e := range later {
				if e.deletes() && !e.isIn(kept) {
					problems = append(problems, fmt.Errorf("a patch deletes %s from %s in %s, and no patch before it has put that there; "+
						"check the name. What kubeadm sets by itself can only be given another value", e.name(), list.Path, list.Kind))
				}
			}
			kept = mergeEntries(kept, later)
			resolved[i] = patch.With(list.Path, marshal(kept))
		}
	}
	return resolved, problems
}

func checkDeletions(patches []Patch) []error {
	_, problems := resolveLists(patches)
	return problems
}

// MergePatches returns what is left set once all patches of a kind have been applied.
func MergePatches(patches []Patch, kind string) Patch {
	document := []byte("{}")
	ofKind := slices.DeleteFunc(slices.Clone(patches), func(p Patch) bool { return p.Kind != kind })
	for _, patch := range ResolveLists(ofKind) {
		document, _ = jsonpatch.MergePatch(document, []byte(patch.JSON)) // both are objects
	}
	return Patch{Kind: kind, JSON: string(document)}
}

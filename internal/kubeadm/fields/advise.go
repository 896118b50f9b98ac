package fields

import (
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// advise says what may have been meant by a name that its parent lacks. It goes by all
// versions, so that the text for a stored patch stays the same through an upgrade.
func advise(kind string, parent *field, path, name string) string {
	switch {
	case name == "$patch":
		return "only a flag, a volume or a variable can have that, with the value delete"
	case path == "" && (strings.EqualFold(name, "kind") || strings.EqualFold(name, "apiVersion")):
		return "write kind and apiVersion with just those capitals"
	}
	names := slices.Sorted(maps.Keys(parent.members))
	nearest := slices.MinFunc(names, func(a, b string) int { return distance(name, a) - distance(name, b) })
	if distance(name, nearest) > 2 {
		if places := kinds().members[kind].find("", name); len(places) > 0 {
			return "did you mean " + strings.Join(places, " or ") + "?"
		}
		for _, other := range slices.Sorted(maps.Keys(kinds().members)) {
			if places := kinds().members[other].find("", name); len(places) > 0 {
				return other + " has " + strings.Join(places, " and ")
			}
		}
	}
	return "the nearest is " + below(path, nearest)
}

var separators = strings.NewReplacer("-", "", "_", "")

// distance takes max-pods and max_pods for maxPods.
func distance(written, name string) int {
	return levenshtein.Distance(strings.ToLower(separators.Replace(written)), strings.ToLower(name), nil)
}

// find returns the paths of the fields with that name, outside lists and maps.
func (f *field) find(path, name string) (paths []string) {
	for _, member := range slices.Sorted(maps.Keys(f.members)) {
		if member == name {
			paths = append(paths, below(path, member))
		} else if member != "*" {
			paths = append(paths, f.members[member].find(below(path, member), name)...)
		}
	}
	return paths
}

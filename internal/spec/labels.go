package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// kubeletLabels are set again by the kubelet, and so would never settle.
var kubeletLabels = []string{
	"kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch",
	"beta.kubernetes.io/os", "beta.kubernetes.io/arch",
}

// CheckLabel refuses a label that the API server or the kubelet would.
func CheckLabel(key, value string) error {
	if slices.Contains(kubeletLabels, key) {
		return fmt.Errorf("the kubelet sets the label %s; remove it", key)
	}
	return checkKeyValue("label", key, value)
}

func checkKeyValue(what, key, value string) error {
	const form = "up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end"
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q cannot be a %s's key; use %s, after an optional prefix like example.com/", key, what, form)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q cannot be the value of %s %s; use %s", value, what, key, form)
	}
	return nil
}

// ParseTaint takes key=value:Effect or key:Effect.
func ParseTaint(s string) (Taint, error) {
	effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}
	pair, effect, _ := strings.Cut(word(s), ":")
	i := slices.IndexFunc(effects, func(e string) bool { return strings.EqualFold(e, effect) })
	if i < 0 {
		return Taint{}, fmt.Errorf("%q is not a taint; write key=value:Effect or key:Effect, where the effect is one of %s", s, strings.Join(effects, ", "))
	}
	key, value, _ := strings.Cut(pair, "=")
	return Taint{Key: key, Value: value, Effect: effects[i]}, checkKeyValue("taint", key, value)
}

// ParseTaints returns the taints sorted. A node has at most one for each key
// and effect.
func ParseTaints(list []string) ([]Taint, error) {
	var taints []Taint
	problems := []error{CheckCount("taints", len(list), MaxTaints)}
	for _, s := range list {
		taint, err := ParseTaint(s)
		problems = append(problems, err)
		if taint == (Taint{}) {
			continue
		}
		i, found := slices.BinarySearchFunc(taints, taint, func(a, b Taint) int {
			return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Effect, b.Effect))
		})
		if !found {
			taints = slices.Insert(taints, i, taint)
		} else if taints[i] != taint {
			problems = append(problems, fmt.Errorf("two taints %s have the same key and effect; keep one", taint.id()))
		}
	}
	return taints, errors.Join(problems...)
}

// String returns the taint as ParseTaint takes it.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Pool holds settings that several workers share. Its fields are as in Node.
type Pool struct {
	Labels        map[string]string `json:"labels,omitempty"`
	Taints        []Taint           `json:"taints,omitempty"`
	StartupTaints []Taint           `json:"startup_taints,omitempty"`
	KubeletConfig string            `json:"kubelet_config,omitempty"`
	Files         []File            `json:"files,omitempty"`
	Extensions    map[string]string `json:"extensions,omitempty"`
	Kernel        Kernel            `json:"kernel,omitzero"`
}

// Equal takes an empty collection for none.
func (p Pool) Equal(other Pool) bool { return string(marshal(p)) == string(marshal(other)) }

// WithPool returns the member with its pool's labels, taints and files, under its own.
func (c Cluster) WithPool(m Member) Member {
	pool := c.Pools[m.Pool]
	labels := maps.Collect(maps.All(pool.Labels))
	maps.Copy(labels, m.Labels)
	m.Labels = labels

	own := slices.Concat(m.Taints, m.StartupTaints)
	m.Taints = append(without(pool.Taints, own, Taint.id), m.Taints...)
	m.StartupTaints = append(without(pool.StartupTaints, own, Taint.id), m.StartupTaints...)
	m.Files = append(without(pool.Files, m.AllFiles(), func(f File) string { return f.Path }), m.Files...)
	return m
}

func without[T any](items, overridden []T, key func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return slices.ContainsFunc(overridden, func(other T) bool { return key(other) == key(item) })
	})
}

// id is what a Node has at most one taint for.
func (t Taint) id() string { return t.Key + ":" + t.Effect }

// PatchesOf returns the cluster's kubeadm patches, then the kubelet settings of
// a member's pool, and then its own.
func (c Cluster) PatchesOf(m Member) []Patch {
	patches := slices.Clone(c.KubeadmPatches)
	for _, settings := range []string{c.Pools[m.Pool].KubeletConfig, m.KubeletConfig} {
		if settings != "" {
			patches = append(patches, Patch{Kind: KubeletConfiguration, JSON: settings})
		}
	}
	return patches
}

// CheckPool refuses the name of a pool that the cluster lacks.
func (c Cluster) CheckPool(name string) error {
	if _, found := c.Pools[name]; !found && name != "" {
		return fmt.Errorf("the cluster has no pool %q; add it to pools, or name one of %q", name, slices.Sorted(maps.Keys(c.Pools)))
	}
	return nil
}

// CheckPools refuses more than every node can carry in its state.
func CheckPools(pools map[string]Pool) error {
	problems := []error{checkSize("the content of all pools", len(marshal(pools)), MaxPoolsBytes)}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[name]
		problems = append(problems, normal(name, ParseName), CheckStartupTaints(pool.Taints, pool.StartupTaints), Member{Files: pool.Files}.CheckFiles(nil),
			checkExtensions(pool.Extensions), pool.Kernel.validate())
	}
	return errors.Join(problems...)
}

// CheckStartupTaints refuses one that is also declared to stay.
func CheckStartupTaints(lasting, startup []Taint) error {
	for _, t := range startup {
		if slices.ContainsFunc(lasting, func(other Taint) bool { return other.id() == t.id() }) {
			return fmt.Errorf("the taint %s is among both node_taints, which stay, and startup_taints, which go; keep one", t.id())
		}
	}
	return nil
}

// Lingering names the start-up taints that a Node still has.
func (m Member) Lingering(present []Taint) string {
	var names []string
	for _, t := range present {
		if slices.ContainsFunc(m.StartupTaints, func(other Taint) bool { return other.id() == t.id() }) {
			names = append(names, t.id())
		}
	}
	return strings.Join(names, ", ")
}

// ParseKubeletConfig takes fields of a KubeletConfiguration, in YAML or JSON,
// with or without its kind.
func ParseKubeletConfig(s string) (string, error) {
	if err := checkSize("the settings", len(s), MaxPatchBytes); err != nil {
		return "", err
	}
	documents, unread := yamlDocuments(s)
	if len(documents) == 0 {
		return "", unread
	}
	var body object
	if len(documents) > 1 || json.Unmarshal(documents[0], &body) != nil || body == nil {
		return "", errors.New("give one mapping of the kubelet's settings, like maxPods: 200")
	}
	if body["kind"] == nil {
		body["kind"] = marshal(KubeletConfiguration)
	}
	patch, err := parsePatch(marshal(body))
	if err == nil && patch.Kind != KubeletConfiguration {
		err = fmt.Errorf("this is a %s; put it in the cluster's kubeadm_patches", patch.Kind)
	}
	return patch.JSON, errors.Join(unread, err)
}

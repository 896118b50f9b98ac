package kubeadm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

type document interface{ kind() string }

// render returns the documents, patched, as one YAML stream.
func render(patches []spec.Patch, documents ...document) ([]byte, error) {
	var stream [][]byte
	for _, d := range documents {
		patched, err := apply(patches, d)
		if err != nil {
			return nil, fmt.Errorf("applying kubeadm_patches to %s: %w", d.kind(), err)
		}
		text, err := yaml.JSONToYAML(patched)
		if err != nil {
			return nil, fmt.Errorf("writing %s: %w", d.kind(), err)
		}
		stream = append(stream, text)
	}
	return bytes.Join(stream, []byte("---\n")), nil
}

func apply(patches []spec.Patch, d document) ([]byte, error) {
	original, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	patched := original
	for _, patch := range spec.ResolveLists(ofKind(patches, d.kind())) {
		if patched, err = jsonpatch.MergePatch(patched, []byte(patch.JSON)); err != nil {
			return nil, err
		}
	}
	return restoreLists(original, patched)
}

func ofKind(patches []spec.Patch, kinds ...string) []spec.Patch {
	return slices.DeleteFunc(slices.Clone(patches), func(p spec.Patch) bool { return !slices.Contains(kinds, p.Kind) })
}

// sharedLists are those to which both liveboot and the user add.
type sharedLists struct {
	NodeRegistration registrationLists `json:"nodeRegistration,omitzero"`
	SkipPhases       []string          `json:"skipPhases,omitempty"`
	APIServer        apiServer         `json:"apiServer,omitzero"`
	Etcd             etcd              `json:"etcd,omitzero"`
}

// restoreLists puts back the entries that were lost because a merge patch
// replaces a list as a whole.
func restoreLists(original, patched []byte) ([]byte, error) {
	var ours, lists sharedLists
	if err := json.Unmarshal(original, &ours); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(patched, &lists); err != nil {
		return nil, err
	}
	restore(&lists.SkipPhases, ours.SkipPhases)
	restore(&lists.APIServer.CertSANs, ours.APIServer.CertSANs)
	restore(&lists.Etcd.Local.ExtraArgs, ours.Etcd.Local.ExtraArgs)
	restore(&lists.NodeRegistration.KubeletExtraArgs, ours.NodeRegistration.KubeletExtraArgs)
	// kubeadm refuses "all" beside any other check.
	ignored := &lists.NodeRegistration.IgnorePreflightErrors
	if !slices.ContainsFunc(*ignored, func(check string) bool { return strings.EqualFold(check, "all") }) {
		restore(ignored, ours.NodeRegistration.IgnorePreflightErrors)
	}
	patch, err := json.Marshal(lists)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(patched, patch)
}

func restore[T comparable](list *[]T, entries []T) {
	for _, entry := range entries {
		if !slices.Contains(*list, entry) {
			*list = append(*list, entry)
		}
	}
}

// patched returns what the patches of one kind set, as far as T has fields for it.
// A value of the wrong type reads as unset, and is left for kubeadm to refuse.
func patched[T any](patches []spec.Patch, kind string) (settings T) {
	_ = json.Unmarshal([]byte(spec.MergePatches(patches, kind).JSON), &settings)
	return settings
}

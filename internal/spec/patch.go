package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The kinds of document that a patch can apply to.
const (
	InitConfiguration      = "InitConfiguration"
	JoinConfiguration      = "JoinConfiguration"
	ClusterConfiguration   = "ClusterConfiguration"
	KubeletConfiguration   = "KubeletConfiguration"
	KubeProxyConfiguration = "KubeProxyConfiguration"
)

var apiVersions = map[string]string{
	InitConfiguration:      "kubeadm.k8s.io/v1beta4",
	JoinConfiguration:      "kubeadm.k8s.io/v1beta4",
	ClusterConfiguration:   "kubeadm.k8s.io/v1beta4",
	KubeletConfiguration:   "kubelet.config.k8s.io/v1beta1",
	KubeProxyConfiguration: "kubeproxy.config.k8s.io/v1alpha1",
}

// maxPatchJSONBytes bounds what aliases can make of a patch. Every node's state has a copy.
const maxPatchJSONBytes = 4 * MaxPatchBytes

// APIVersion returns the version in which a kind of document is written.
func APIVersion(kind string) string { return apiVersions[kind] }

// object is one level of a document whose fields only kubeadm knows.
type object map[string]json.RawMessage

// ParsePatches takes YAML or JSON documents, each with a kind, and returns
// them in order.
func ParsePatches(texts ...string) ([]Patch, error) {
	var patches []Patch
	var problems []error
	for _, text := range texts {
		if err := checkSize("the patch", len(text), MaxPatchBytes); err != nil {
			return nil, err
		}
		documents, err := yamlDocuments(text)
		if err != nil {
			return nil, fmt.Errorf("the patch is not valid YAML: %w", err)
		}
		for _, document := range documents {
			patch, err := parsePatch(document)
			patches, problems = append(patches, patch), append(problems, err)
		}
	}
	if err := errors.Join(append(problems, CheckCount("patches", len(patches), MaxPatches))...); err != nil {
		return nil, err
	}
	return patches, nil
}

func parsePatch(document []byte) (Patch, error) {
	if err := checkSize("the patch, as JSON,", len(document), maxPatchJSONBytes); err != nil {
		return Patch{}, err
	}
	var head struct{ APIVersion, Kind string }
	var body object
	if json.Unmarshal(document, &head) != nil || json.Unmarshal(document, &body) != nil {
		return Patch{}, errors.New("a patch must be a mapping with a kind and the fields to change, like a part of a kubeadm configuration file")
	}
	if want := APIVersion(head.Kind); want != "" && head.APIVersion != "" && head.APIVersion != want {
		return Patch{}, fmt.Errorf("the %s patch has apiVersion %q; write it for %s, as kubeadm config migrate does", head.Kind, head.APIVersion, want)
	}
	delete(body, "kind")
	delete(body, "apiVersion")
	compact, err := json.Marshal(body)
	if err != nil {
		return Patch{}, err
	}
	patch := Patch{Kind: head.Kind, JSON: string(compact)}
	return patch, patch.check()
}

// Document returns the patch as a user could have written it.
func (p Patch) Document() string {
	var body object
	_ = json.Unmarshal([]byte(p.JSON), &body) // parsePatch made it from one
	if body == nil {
		body = object{}
	}
	body["kind"] = marshal(p.Kind)
	return string(marshal(body))
}

func (p Patch) check() error {
	if APIVersion(p.Kind) == "" {
		return fmt.Errorf("a patch has kind %q; use one of %s", p.Kind, strings.Join(slices.Sorted(maps.Keys(apiVersions)), ", "))
	}
	var problems []error
	for _, field := range ownedFields[p.Kind] {
		if p.touches(field.path) {
			problems = append(problems, fmt.Errorf("a patch cannot set or remove %s in %s: %s", field.path, p.Kind, field.reason))
		}
	}
	return errors.Join(append(problems, p.checkArgs()...)...)
}

// touches reports whether the patch sets a field, or replaces or removes a
// mapping above it.
func (p Patch) touches(path string) bool {
	value := json.RawMessage(p.JSON)
	for name := range strings.SplitSeq(path, ".") {
		var level object
		if json.Unmarshal(value, &level) != nil || level == nil {
			return true
		}
		if value = level[name]; value == nil {
			return false
		}
	}
	return true
}

// Field returns the JSON of the field at a dotted path, or nil if the patch
// does not set it.
func (p Patch) Field(path string) json.RawMessage {
	value := json.RawMessage(p.JSON)
	for name := range strings.SplitSeq(path, ".") {
		var level object
		if json.Unmarshal(value, &level) != nil {
			return nil
		}
		value = level[name]
	}
	return value
}

func (p Patch) checkArgs() []error {
	var problems []error
	for _, list := range argumentLists {
		value := p.Field(list.path)
		if value == nil {
			continue
		}
		var args []struct{ Name, Value string }
		if json.Unmarshal(value, &args) != nil {
			problems = append(problems, fmt.Errorf(`%s in %s must be a list whose values are quoted, like [{name: v, value: "2"}]`, list.path, p.Kind))
			continue
		}
		for _, arg := range args {
			if slices.Contains(list.owned, arg.Name) {
				problems = append(problems, fmt.Errorf("a patch cannot put %s in %s: it follows from the cluster's and the node's own attributes", arg.Name, list.path))
			}
		}
	}
	return problems
}

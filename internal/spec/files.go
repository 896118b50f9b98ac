package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

var kubeadmPods = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"}

// ParseFileMode takes permissions in octal, such as 644, 0644 or 0o644.
func ParseFileMode(s string) (fs.FileMode, error) {
	digits := strings.TrimPrefix(word(s), "0o")
	mode, err := strconv.ParseUint(digits, 8, 32)
	if err != nil || len(digits) < 3 || mode > uint64(fs.ModePerm) {
		return fs.FileMode(mode), fmt.Errorf(`%q is not a file mode; write three octal digits, like "0644", with no setuid, setgid or sticky bit`, s)
	}
	return fs.FileMode(mode), nil
}

// CheckFileContent refuses a file that is too large. Content is never
// normalised: a node gets the bytes that were declared.
func CheckFileContent(content string) error {
	return checkSize("the file", len(content), MaxFileBytes)
}

// ParseStaticPodName takes the name of a manifest, with or without ".yaml".
func ParseStaticPodName(s string) (string, error) {
	name, err := ParseName(s)
	for strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml") {
		name = name[:strings.LastIndex(name, ".")]
	}
	if err == nil && slices.Contains(kubeadmPods, name) {
		return name, fmt.Errorf("kubeadm writes the static pod %s; change it through kubeadm_patches, or choose another name", name)
	}
	return name, err
}

// ParseStaticPod takes the manifest of one v1 Pod, and returns it with Unix
// line ends. Fields that this version of the API does not know pass.
func ParseStaticPod(s string) (string, error) { return unixText(s), checkStaticPod(s) }

func checkStaticPod(s string) error {
	if err := checkSize("the manifest", len(s), MaxFileBytes); err != nil {
		return err
	}
	documents, err := yamlDocuments(s)
	if err != nil {
		return fmt.Errorf("the manifest is not valid YAML: %w", err)
	}
	if len(documents) != 1 {
		return fmt.Errorf("the manifest holds %d documents; give exactly one Pod for each name", len(documents))
	}
	var pod corev1.Pod
	if err := json.Unmarshal(documents[0], &pod); err != nil {
		return fmt.Errorf("the manifest is not a Pod: %w", err)
	}
	switch {
	case pod.APIVersion != "v1" || pod.Kind != "Pod":
		return fmt.Errorf("the manifest has apiVersion %q and kind %q; the kubelet runs only a v1 Pod", pod.APIVersion, pod.Kind)
	case pod.Name == "":
		return errors.New("the Pod has no name; set metadata.name")
	case pod.Namespace == "kube-system" && slices.Contains(kubeadmPods, pod.Name):
		return fmt.Errorf("kubeadm runs the pod kube-system/%s; choose another metadata.name", pod.Name)
	case len(pod.Spec.Containers) == 0:
		return errors.New("the Pod has no container; set spec.containers")
	}
	return checkKubeletReads(unixText(s), documents[0])
}

// checkKubeletReads is needed because a manifest reaches the kubelet as it was
// written. The kubelet tells only its log of one that it cannot read.
func checkKubeletReads(manifest string, want []byte) error {
	read, err := utilyaml.ToJSON([]byte(manifest))
	if err != nil {
		return fmt.Errorf("the kubelet cannot read the manifest: %w; write it as yamlencode does", err)
	}
	if !json.Valid(read) {
		return errors.New("the kubelet takes a manifest that starts with { for JSON, and this is not; put a line of --- before it")
	}
	if !bytes.Equal(read, want) && !json.Valid([]byte(manifest)) {
		return errors.New("the kubelet would read the manifest otherwise than it is written; " +
			"remove any empty document before it, quote keys such as y and on, and put each << first in its mapping")
	}
	return nil
}

// StaticPodPath returns where the manifest of that name goes.
func StaticPodPath(name string) string { return ManifestDirectory + "/" + name + ".yaml" }

// AllFiles returns the files and the static pods' manifests, sorted by path.
func (m Member) AllFiles() []File {
	files := slices.Clone(m.Files)
	for name, manifest := range m.StaticPods {
		files = append(files, File{Path: StaticPodPath(name), Content: manifest, Mode: 0o600})
	}
	SortFiles(files)
	return files
}

// SortFiles puts files in their normal order.
func SortFiles(files []File) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// CheckFiles refuses files, static pods and secret files that collide, or
// that together pass a limit.
func (m Member) CheckFiles(secrets []File) error {
	var paths []string
	size := 0
	for _, f := range append(m.AllFiles(), secrets...) {
		paths = append(paths, f.Path)
		size += len(f.Content)
	}
	return errors.Join(
		CheckCount("files, static pods and secret files", len(paths), MaxFiles),
		checkSize("the content of all files, static pods and secret files", size, MaxTotalFileBytes),
		CheckPaths(paths),
	)
}

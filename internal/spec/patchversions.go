package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// removedGates and removedKubeletFlags give the first minor version without
// each name that MinKubernetesMinor or a later one had.
var (
	removedGates = map[string]int{
		"EtcdLearnerMode":                  33,
		"WaitForAllControlPlaneComponents": 35,
		"ControlPlaneKubeletLocalMode":     36,
		"NodeLocalCRISocket":               37,
		"PublicKeysECDSA":                  37,
	}
	removedKubeletFlags = map[string]int{
		"cloud-config":                    34,
		"register-schedulable":            34,
		"pod-infra-container-image":       35,
		"application-metrics-count-limit": 37,
		"boot-id-file":                    37,
		"container-hints":                 37,
		"containerd":                      37,
		"containerd-namespace":            37,
		"enable-load-reader":              37,
		"event-storage-age-limit":         37,
		"event-storage-event-limit":       37,
		"global-housekeeping-interval":    37,
		"log-cadvisor-usage":              37,
		"machine-id-file":                 37,
		"storage-driver-buffer-duration":  37,
		"storage-driver-db":               37,
		"storage-driver-host":             37,
		"storage-driver-password":         37,
		"storage-driver-secure":           37,
		"storage-driver-table":            37,
		"storage-driver-user":             37,
	}
)

// etcd36Minor is the first kubeadm that gives etcd flags which 3.5 lacks.
const etcd36Minor = 36

// etcdTag matches JSON, in which a tag such as 3.5 may have become a number.
var etcdTag = regexp.MustCompile(`^"?v?(\d+)\.(\d+)`)

// CheckPatches returns an error for each thing that the patches, taken together,
// set and that cannot work, or that a version of Kubernetes no longer has.
func CheckPatches(patches []Patch, kubernetes string) (problems []error) {
	minor := Minor(kubernetes)
	refuseRemoved := func(what, name, field string, since int) {
		if since != 0 && minor >= since {
			problems = append(problems, fmt.Errorf("version %s of Kubernetes has no %s %s, which was removed in 1.%d; take it out of %s", kubernetes, what, name, since, field))
		}
	}

	cluster := MergePatches(patches, ClusterConfiguration)
	var gates object
	_ = json.Unmarshal(cluster.Field("featureGates"), &gates) // unless it is a mapping, it names no gate
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		refuseRemoved("kubeadm feature gate", name, "featureGates in "+ClusterConfiguration, removedGates[name])
	}

	for _, kind := range []string{InitConfiguration, JoinConfiguration} {
		const field = "nodeRegistration.kubeletExtraArgs"
		var args []struct{ Name string }
		_ = json.Unmarshal(MergePatches(patches, kind).Field(field), &args) // checkArgs has passed it, if it is set
		for _, arg := range args {
			// The kubelet reads an underscore as a hyphen.
			refuseRemoved("kubelet flag", arg.Name, field+" in "+kind, removedKubeletFlags[strings.ReplaceAll(arg.Name, "_", "-")])
		}
	}

	if tag := cluster.Field("etcd.local.imageTag"); minor >= etcd36Minor && isBeforeEtcd36(tag) {
		problems = append(problems, fmt.Errorf("version %s of Kubernetes needs etcd 3.6 or later, and etcd.local.imageTag is %s; remove the tag, or give one of 3.6", kubernetes, tag))
	}
	return slices.Concat(problems, checkAnonymousAuth(cluster), checkEtcdPort(cluster), checkProxyMode(MergePatches(patches, KubeProxyConfiguration)), checkDeletions(patches))
}

// isBeforeEtcd36 is false for a tag that tells no version.
func isBeforeEtcd36(tag json.RawMessage) bool {
	parts := etcdTag.FindStringSubmatch(string(tag))
	if parts == nil {
		return false
	}
	major, _ := strconv.Atoi(parts[1])
	minor, _ := strconv.Atoi(parts[2])
	return slices.Compare([]int{major, minor}, []int{3, 6}) < 0
}

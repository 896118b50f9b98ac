package spec

import (
	"errors"
	"strings"
	"testing"
)

func TestPatchesMustFitTheVersion(t *testing.T) {
	gates := func(s string) string { return "kind: ClusterConfiguration\nfeatureGates: " + s + "\n---\n" }
	tag := func(s string) string {
		return "kind: ClusterConfiguration\netcd: {local: {imageTag: " + s + "}}\n---\n"
	}
	flag := func(kind, name string) string {
		return "kind: " + kind + "\nnodeRegistration: {kubeletExtraArgs: [{name: " + name + ", value: a}]}\n---\n"
	}
	for _, tc := range []struct{ patches, lastGood, firstBad, named string }{
		{gates("{EtcdLearnerMode: true}"), "1.32.9", "1.33.0", "EtcdLearnerMode"},
		{gates("{WaitForAllControlPlaneComponents: true}"), "1.34.3", "1.35.0", "WaitForAllControlPlaneComponents"},
		{gates("{ControlPlaneKubeletLocalMode: true}"), "1.35.12", "1.36.0", "ControlPlaneKubeletLocalMode"},
		{gates("{NodeLocalCRISocket: true}"), "1.36.8", "1.37.0", "NodeLocalCRISocket"},
		{gates("{PublicKeysECDSA: false}") + gates("{RootlessControlPlane: true}"), "1.36.8", "1.40.0", "PublicKeysECDSA"},
		{flag(InitConfiguration, "register-schedulable"), "1.33.4", "1.34.0", "register-schedulable"},
		{flag(JoinConfiguration, "pod-infra-container-image"), "1.34.3", "1.35.0", "pod-infra-container-image"},
		{flag(JoinConfiguration, "boot_id_file") + flag(InitConfiguration, "v"), "1.36.8", "1.37.0", "boot_id_file"},
		{tag("3.5.21-0"), "1.35.12", "1.36.0", "3.5.21-0"},
		{tag("3.6.8-0") + tag("v3.4.9"), "1.35.12", "1.37.3", "v3.4.9"},
		{tag("3.5"), "1.35.12", "1.36.0", "3.5"},

		{patches: gates("{PublicKeysECDSA: null}"), lastGood: "1.37.3"},
		{patches: gates("{PublicKeysECDSA: true}") + gates("{PublicKeysECDSA: null}"), lastGood: "1.37.3"},
		{patches: gates("{PublicKeysECDSA: true}") + gates("null"), lastGood: "1.37.3"},
		{patches: gates("{PublicKeysECDSA: true}"), lastGood: ""},
		{patches: flag(JoinConfiguration, "containerd") + flag(JoinConfiguration, "containerd, $patch: delete") + flag(JoinConfiguration, "housekeeping-interval"), lastGood: "1.37.3"},
		{patches: tag("3.5.21-0") + tag("3.6.11-0"), lastGood: "1.36.8"},
		{patches: tag("3.5.21-0") + tag("null"), lastGood: "1.36.8"},
		{patches: tag("3.10.0"), lastGood: "1.36.8"},
		{patches: tag("ours"), lastGood: "1.36.8"},
	} {
		patches, err := ParsePatches(tc.patches)
		if err != nil {
			t.Fatal(err)
		}
		if problems := CheckPatches(patches, tc.lastGood); len(problems) > 0 {
			t.Errorf("on %q, %s gave %v", tc.lastGood, tc.patches, problems)
		}
		if tc.firstBad == "" {
			continue
		}
		err = errors.Join(CheckPatches(patches, tc.firstBad)...)
		if err == nil || !strings.Contains(err.Error(), tc.named) || !strings.Contains(err.Error(), tc.firstBad) {
			t.Errorf("on %s, %s gave %v", tc.firstBad, tc.patches, err)
		}
	}
}

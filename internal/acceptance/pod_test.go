//go:build linux

package acceptance

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// inPod runs a script in a pod that has these folders of a node below /host, and returns all that it printed.
func (s *clusterBench) inPod(name string, folders []string, script string) string {
	s.Helper()
	container := corev1.Container{
		Name: "errand", Image: "registry.k8s.io/busybox:lab",
		Command: []string{"sh", "-c", "exec >/dev/termination-log 2>&1; " + script},
	}
	pod := corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: "errand"},
		Spec:       corev1.PodSpec{NodeName: name, HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever},
	}
	for i, folder := range folders {
		id := "folder" + strconv.Itoa(i)
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: folder, Type: new(corev1.HostPathDirectoryOrCreate)}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: id, VolumeSource: source})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: id, MountPath: "/host" + folder})
	}
	pod.Spec.Containers = []corev1.Container{container}
	manifest, err := json.Marshal(pod)
	s.must(err)
	// A new cluster refuses pods until it has made their account.
	s.shows("serviceaccount/default", "get", "serviceaccount", "default", "-o", "name")
	s.create(string(manifest))
	const ended = "jsonpath={.status.containerStatuses[0].state.terminated"
	if _, err := s.try("", "kubectl", "wait", "--timeout=2m", "--for="+ended+".reason}", "pod/errand"); err != nil {
		s.Fatalf("%v\n%s", err, s.kubectl("describe", "pod/errand"))
	}
	output := s.kubectl("get", "pod/errand", "-o", ended+".message}")
	s.kubectl("delete", "pod/errand")
	return output
}

// podWrites has a pod leave a file in each folder, and returns a check that another pod finds them all.
func (s *clusterBench) podWrites(name string, folders ...string) (check func()) {
	s.Helper()
	var write, read, want []string
	for _, folder := range folders {
		write = append(write, fmt.Sprintf("echo written to %s >/host%[1]s/word", folder))
		read = append(read, "cat /host"+folder+"/word")
		want = append(want, "written to "+folder)
	}
	s.equal("the writer's complaints", s.inPod(name, folders, strings.Join(write, "; ")), "")
	s.on(name, "sync")
	return func() {
		s.Helper()
		if got := s.inPod(name, folders, strings.Join(read, "; ")); got != strings.Join(want, "\n") {
			s.Errorf("a pod on %s read:\n%s\n%s", name, got, s.storageOf(name))
		}
	}
}

// storageOf describes a node, for a failure's message.
func (s *machineBench) storageOf(name string) string {
	output, err := s.tryOn(name, `set +e; exec 2>&1
		/etc/liveboot/persist status | jq -c '{state, detail, volumes, unmoved}'
		findmnt --list --types ext4,xfs | grep -v /pods/
		ls -l /opt /persist/paths
		journalctl --boot --unit liveboot-persist --lines 20`)
	if err != nil {
		output += "\n" + err.Error()
	}
	return output
}

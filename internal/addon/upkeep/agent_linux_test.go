package upkeep

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// snapshotsLeft has the unit take a snapshot at each of these minutes, and returns those that are left.
func snapshotsLeft(t *testing.T, interval string, kept int, minutes []int) (left []int) {
	t.Helper()
	var times []string
	for i, minute := range minutes {
		// A timer is not exact.
		times = append(times, time.Date(2030, 12, 31, 0, minute, 2-i%3, 0, time.UTC).Format("20060102T150405Z"))
	}
	listed := onNode(t, spec.Cluster{SnapshotInterval: interval, SnapshotsKept: kept}, `
		database 0
		stub etcdctl 'touch /persist/snapshots/scheduled-$stamp.db'
		mkdir /persist/snapshots; cd /persist/snapshots
		touch scheduled-by-hand.db
		for stamp in `+strings.Join(times, " ")+`; do
			stamp=$stamp $(sed -n 's/^ExecStart=//p' /etc/systemd/system/liveboot-snapshot.service)
		done
		test -e scheduled-by-hand.db
		ls`)
	for i, name := range times {
		if strings.Contains(listed, "scheduled-"+name+".db") {
			left = append(left, minutes[i])
		}
	}
	return left
}

func TestExtraSnapshotsDoNotPushOutOlderOnes(t *testing.T) {
	for name, c := range map[string]struct {
		interval    string
		kept        int
		taken, left []int
	}{
		"on schedule":          {"6h", 4, []int{0, 360, 720, 1080, 1440, 1800}, []int{720, 1080, 1440, 1800}},
		"four updates":         {"6h", 4, []int{0, 360, 720, 1080, 1090, 1100, 1110, 1120}, []int{0, 360, 720, 1080, 1120}},
		"and a day after them": {"6h", 4, []int{0, 360, 720, 1080, 1090, 1120, 1480, 1840, 2200}, []int{1120, 1480, 1840, 2200}},
		"never on schedule":    {"90m", 2, []int{0, 30, 60, 90, 120, 150, 180, 210}, []int{90, 180, 210}},
		"after a month off":    {"1h", 3, []int{0, 60, 120, 43200}, []int{60, 120, 43200}},
		"one kept":             {"1m", 1, []int{0, 1, 2}, []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := snapshotsLeft(t, c.interval, c.kept, c.taken); !slices.Equal(got, c.left) {
				t.Errorf("got %v, want %v", got, c.left)
			}
		})
	}
}

func TestSnapshotsWithNoScheduleAreCounted(t *testing.T) {
	onNode(t, spec.Cluster{}, `
		database 0
		stub etcdctl
		mkdir /persist/snapshots; cd /persist/snapshots
		touch upgrade-20300101T00000{1,2,3,4,5}Z.db
		agent upkeep snapshot upgrade 3
		[[ $(echo *) == "$(echo upgrade-20300101T00000{3,4,5}Z.db)" ]]`)
}

func TestOnlyASavedSnapshotPushesOutAnother(t *testing.T) {
	onNode(t, spec.Cluster{}, `
		database 0
		stub etcdctl '[[ $ETCDCTL_API == 3 ]]; touch "${*: -1}"'
		agent upkeep snapshot upgrade 1
		cd /persist/snapshots
		[[ $(stat -c %a . upgrade-????????T??????Z.db) == $'700\n600' ]]
		mv upgrade-* upgrade-20010101T000001Z.db
		touch upgrade-20010101T000002Z.db{,.part}
		stub etcdctl 'echo no leader >&2; exit 1'
		fails 'no leader' agent upkeep snapshot upgrade 1
		[[ $(echo *) == "$(echo upgrade-20010101T00000{1,2}Z.db)" ]]`)
}

func TestASnapshotLeavesRoomOnThePartition(t *testing.T) {
	onNode(t, spec.Cluster{}, `
		fails /var/lib/etcd/member/snap/db agent upkeep snapshot upgrade 3
		database 1100M
		fails 'has 2048 MiB free, and a snapshot asks for 2124; remove some from /persist/snapshots' agent upkeep snapshot upgrade 3
		test ! -s /calls
		database 600M
		agent upkeep snapshot upgrade 3

		mkdir /persist/etcd; mount --bind /persist/etcd /var/lib/etcd
		database 600M
		fails 'asks for 2224' agent upkeep snapshot upgrade 3`)
}

func TestAProgramThatOutlivesTheAgentKeepsItsLock(t *testing.T) {
	onNode(t, spec.Cluster{}, `
		database 0; mkfifo /gate
		stub etcdctl 'kill -KILL $PPID; cat /gate'
		agent upkeep snapshot upgrade 3 || [[ $? == 137 ]]
		fails '' flock --nonblock /run/liveboot/snapshot.lock true
		echo >/gate
		flock /run/liveboot/snapshot.lock true`)
}

func TestTimersFollowTheirUnits(t *testing.T) {
	onNode(t, spec.Cluster{}, `
		agent upkeep timers
		[[ $(grep -v is-active /calls | xargs) == 'systemctl daemon-reload systemctl restart liveboot-renew.timer systemctl stop liveboot-snapshot.timer' ]]
		stub systemctl '[[ $* != *is-active* && $1 != stop ]]'
		agent upkeep timers
		stub systemctl '[[ $1 != restart ]]'
		fails systemctl agent upkeep timers`)
}

func TestARenewalReplacesOnlyKubeadmsFiles(t *testing.T) {
	withKubeadm(t, `
		controller 1416h
		cd /etc/kubernetes
		echo old | tee edited.conf >withdrawn.conf
		# The declared files change while kubeadm runs.
		stub unshare 'echo new >edited.conf; rm withdrawn.conf; exec /usr/bin/unshare "$@"'
		$(sed -n 's/^ExecStart=//p' /etc/systemd/system/liveboot-renew.service)
		[[ $(<edited.conf) == new && ! -e withdrawn.conf ]]
		rm edited.conf
		[[ $(changed | xargs -n 1 | grep -v '\.key$' | sort) == "$(printf '%s\n' {admin,controller-manager,scheduler,super-admin}.conf \
			pki/{apiserver{,-etcd-client,-kubelet-client},front-proxy-client,etcd/{server,peer,healthcheck-client}}.crt | sort)" ]]
		openssl x509 -noout -checkend 30000000 -in pki/apiserver.crt
		[[ $(openssl x509 -noout -pubkey -in pki/apiserver.crt) == "$(openssl pkey -pubout -in pki/apiserver.key)" ]]
		[[ $(tail -n 2 /calls) == pkill*kube-*$'\nsystemctl restart kubelet.service' ]]`)
}

func TestOnlyWhatIsDueIsRenewed(t *testing.T) {
	withKubeadm(t, `
		controller 1464h
		agent upkeep renew
		[[ ! $(changed) && ! -s /calls ]]
		stub kubeadm 'echo was due >&2; exit 1'
		for name in pki/etcd/peer.crt scheduler.conf; do
			echo damaged >/etc/kubernetes/$name
			fails 'was due' agent upkeep renew
			cp /tmp/before/$name /etc/kubernetes/$name
		done`)
}

func TestARenewalThatWasCutShortIsFinished(t *testing.T) {
	withKubeadm(t, `
		controller 24h
		stub kubeadm 'echo half >/etc/kubernetes/pki/apiserver.key; exit 1'
		fails '' agent upkeep renew
		[[ $(changed) == 'Only in /etc/kubernetes: .liveboot-renewal' ]]
		rm /stubs/kubeadm
		stub systemctl 'exit 1'
		fails systemctl agent upkeep renew
		stub systemctl
		: >/calls
		agent upkeep renew
		agent upkeep renew
		[[ $(grep -c 'restart kubelet' /calls) == 1 && ! -e /etc/kubernetes/.liveboot-renewal ]]`)
}

func TestAKubeletWithNoCredentialIsIssuedOne(t *testing.T) {
	withKubeadm(t, `
		controller 8000h
		cd /var/lib/kubelet/pki; current=kubelet-client-current.pem
		: >first.pem
		stub kubeadm
		fails 'no credential' agent upkeep renew
		[[ $(readlink $current) == first.pem ]]
		rm /stubs/kubeadm
		agent upkeep renew
		[[ $(openssl x509 -noout -subject -nameopt RFC2253 -in $current) == subject=CN=system:node:c1,O=system:nodes ]]
		[[ $(openssl x509 -noout -pubkey -in $current) == "$(openssl pkey -pubout -in $current)" ]]
		[[ $(stat -L -c %a $current) == 600 && ! $(changed) ]]
		grep 'restart kubelet' /calls`)
}

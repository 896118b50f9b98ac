package lifecycle

import (
	"context"

	"github.com/google/uuid"
)

// Provision resets a machine into a fresh OS and makes it a node. It keeps the
// node's persistent partition if the machine has it, and so also serves a taint.
// After a failure, the outcome has a generation if anything was left behind.
func (s *Site) Provision(ctx context.Context, r Request) (Outcome, error) {
	j := s.newJob(r)
	if r.IsHosted() {
		return j.run(ctx, joinHostedSteps())
	}
	j.needsBoot = true
	return j.run(ctx, provisionSteps())
}

func provisionSteps() []step {
	return append([]step{
		{name: "check the settings", run: (*job).checkSettings},
		{name: "log in to the BMC", run: (*job).checkBMC},
		{name: "probe the address", run: (*job).probe},
		{name: "check the boot entry", run: (*job).checkEntry, when: func(j *job) bool { return j.host == nil }},
		{name: "look for a controller", run: (*job).requireController, when: (*job).isWorker},
		{name: "wait for the controllers' upgrade", run: (*job).awaitControllers, when: (*job).isUpgradingWorker},
		{name: "wait for a turn", run: (*job).awaitDisruption},
		{name: "begin a generation", run: (*job).beginGeneration},
	}, convergeSteps()...)
}

// convergeSteps take a machine, running or not, to its declared form.
func convergeSteps() []step {
	return append([]step{
		{name: "check etcd's version", run: (*job).checkEtcdVersion, when: func(j *job) bool { return j.before != nil && j.changesEtcd() }},
		{name: "check the upgrade", run: (*job).checkUpgrade, when: (*job).isUpgrading},
		{name: "update liveboot's programs", run: (*job).updatePrograms, when: (*job).canUpdatePrograms},
		{name: "run kubeadm's checks", run: (*job).runUpgradeChecks, when: (*job).canCheckUpgrade},
		{name: "prepare the install", run: (*job).prepareInstall, when: (*job).willInstall},
		{name: "publish the boot entry", run: (*job).publish, when: (*job).netboots},
		{name: "drain", run: (*job).drain, when: (*job).canDrain},
		{name: "hand over to the other controllers", run: (*job).departEtcd, when: (*job).isForeignController},
		{name: "reset the machine", run: (*job).reset, when: (*job).mustBoot},
		{name: "fetch the extensions", run: (*job).fetchExtensions, when: func(j *job) bool { return j.needsBoot && j.previous == nil }},
		{name: "wait for the boot", run: (*job).awaitBoot, when: (*job).mustBoot},
		{name: "claim the persistent partition", run: (*job).claim},
		{name: "install the OS", run: (*job).install, when: (*job).isInstaller},
		{name: "drop the boot entry", run: (*job).withdraw, when: (*job).installs},
		{name: "boot from disk", run: (*job).bootFromDisk, when: (*job).isInstaller},
		{name: "wait for the installed system", run: (*job).awaitInstalled, when: (*job).isInstaller},
	}, memberSteps()...)
}

// memberSteps make a node of a machine that runs, and that has been claimed.
func memberSteps() []step {
	return []step{
		{name: "wait for the right time", run: (*job).awaitClock, when: (*job).isSkewed},
		{name: "stop Puppet", run: (*job).stopPuppet, when: (*job).dropsPuppet},
		{name: "update the programs on the partition", run: (*job).updatePrograms, when: (*job).needsPrograms},
		{name: "push the files", run: (*job).pushFiles},
		{name: "start the timers", run: (*job).startTimers, when: (*job).isController},
		{name: "renew the certificates", run: (*job).renewControlPlane, when: (*job).isControlPlaneDue},
		{name: "renew the kubelet's certificate", run: (*job).renewKubelet, when: (*job).isKubeletDue},
		{name: "check etcd's membership", run: (*job).checkMembership, when: (*job).isController},
		{name: "fetch the new Kubernetes", run: (*job).fetchUpgrade, when: func(j *job) bool { return j.isUpgrading() && !j.hasFetchedUpgrade }},
		{name: "take a snapshot of etcd", run: (*job).snapshot, when: (*job).isUpgradingController},
		{name: "check etcd's version again", run: (*job).checkEtcdVersion, when: (*job).changesEtcd},
		{name: "upgrade Kubernetes", run: (*job).upgrade, when: (*job).isUpgrading},
		{name: "set the pause image", run: (*job).setPauseImage, when: (*job).mayNeedPauseImage},
		{name: "install the extensions", run: (*job).installExtensions, when: (*job).runsFlatcar},
		{name: "reload keepalived", run: (*job).reloadKeepalived, when: (*job).hadKeepalived},
		{name: "run before_join", run: (*job).runHooks, when: (*job).hasHooksToRun},
		{name: "check the host's runtime", run: (*job).checkRuntime, when: (*job).hasHooksToRun},
		{name: "find the node's address", run: (*job).findAddress, when: (*job).IsHosted},
		{name: "join the cluster", run: (*job).bootstrap, when: (*job).isOutside},
		{name: "rewrite kubeadm's files", run: (*job).reconfigure, when: (*job).isStale},
		{name: "wait for the control plane", run: (*job).awaitOwnControlPlane, when: (*job).isController},
		{name: "wait for the Node", run: (*job).awaitNode},
		{name: "set labels and taints", run: (*job).declareNode},
		{name: "run Puppet", run: (*job).applyPuppet, when: (*job).usesPuppet},
		{name: "wait until Ready", run: (*job).awaitReady, when: (*job).mustBeReady},
		{name: "read the certificates", run: (*job).readCertificates},
	}
}

func (j *job) beginGeneration(context.Context) error {
	generation, err := uuid.NewV7()
	if err == nil {
		j.Generation = generation.String()
	}
	return err
}

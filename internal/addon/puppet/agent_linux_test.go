package puppet

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/addon/puppet/onnode"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/testenv"
)

func TestReportsThenEnforces(t *testing.T) {
	n, f := newNode(t, "persist"), newForge(t)
	f.commit("vendored", "v1", `echo 'class vendored { $word = "submodule" }' >manifests/init.pp`)
	must(t, os.CopyFS(filepath.Join(f.dir, "site"), os.DirFS("testdata/site")))
	commit := f.commit("site", "v1", "git submodule add "+f.url+"/vendored/.git modules/vendored")
	p := f.site("v1")
	p.Values = `{"demo::a":"cluster","demo::b":"cluster"}`
	values := `"demo::a": {"%{k}": "%{facts.kernel} 100% é"}`

	n.declare(p, values)
	if got := n.expect(onnode.Drifted, "v1", ""); got.Commit != commit {
		t.Errorf("ran %s; want %s", got.Commit, commit)
	}
	n.sh("test ! -e /etc/demo; test -d /persist/puppet; test ! -e /var/lib/liveboot")

	p.Enforce = true
	n.declare(p, values)
	n.expect(onnode.Changed, "v1", "")
	n.has("/etc/demo", "{%{k} => %{facts.kernel} 100% é} cluster repository submodule w1 gpu az_metadata,cloud,ec2_metadata,ec2_userdata,gce")

	p.Enforce = false
	n.declare(p, values)
	f.broken.Store(new("/"))
	n.expect(onnode.Unchanged, "v1", "the last checkout, of v1, was used")
}

func TestSaysWhatPuppetDidAmiss(t *testing.T) {
	n, f := newNode(t), newForge(t)
	f.commit("site", "v1", `echo 'fail("no such rack")' >broken.pp; echo 'file { "/etc/forced": content => "x", noop => false }' >forced.pp`)
	p := f.site("v1")
	p.Manifest = "broken.pp"
	n.declare(p, "")
	n.expect(onnode.Failed, "v1", "no such rack")
	p.Manifest = "forced.pp"
	n.declare(p, "")
	n.expect(onnode.Changed, "v1", "noop => false")
	p.Manifest = "absent.pp"
	n.declare(p, "")
	n.expect(onnode.Failed, "v1", "v1 has no absent.pp")
	n.sh("rm -f /usr/{,local/}bin/puppet")
	n.expect(onnode.Failed, "", "no puppet program")
}

func TestOneRunAtATimeOutlivesItsCaller(t *testing.T) {
	n, f := newNode(t), newForge(t)
	f.commit("site", "v1", `echo 'exec { "/bin/echo >/started; /bin/cat /gate >/done": provider => shell, creates => "/done" }' >manifests/site.pp`)
	p := f.site("v1")
	p.Enforce = true
	n.declare(p, "")
	n.sh("mkfifo /started /gate")

	ctx, hangUp := context.WithCancel(t.Context())
	first := make(chan error)
	go func() {
		_, err := Run(ctx, n)
		first <- err
	}()
	n.sh("timeout 300 cat /started")
	hangUp()
	if <-first == nil {
		t.Error("the first caller was not cut off")
	}
	if got, err := Run(t.Context(), n); err != nil || got.Result != onnode.Skipped {
		t.Errorf("got %+v, %v; want a skipped run", got, err)
	}
	n.sh("test ! -e " + onnode.OutcomePath)
	n.standIn()
	n.sh("echo finished >/gate")
	n.expect(onnode.Unchanged, "v1", "")
	n.has("/done", "finished\n")
}

func TestFollowsOnlyTheTag(t *testing.T) {
	n, f := newNode(t), newForge(t)
	n.standIn()
	f.commit("site", "v1", "echo one >manifests/site.pp")
	n.declare(f.site("v1"), "")
	f.broken.Store(new("/"))
	n.expect(onnode.Failed, "", "no earlier checkout")
	f.broken.Store(nil)
	f.commit("site", "other", "echo branch >manifests/site.pp; git branch v2; git checkout -b v1")
	n.expect(onnode.Unchanged, "v1", "")
	n.sh("cd /var/lib/liveboot/puppet/environments/production/manifests; echo edit | tee site.pp extra.pp")
	n.expect(onnode.Unchanged, "v1", "")
	n.has("/ran", "one\n")

	n.declare(f.site("v2"), "")
	n.expect(onnode.Failed, "", "has no tag v2")
	f.commit("vendored", "v1", "")
	f.commit("site", "v2", "echo two >manifests/site.pp; git submodule add "+f.url+"/vendored/.git vendored")
	f.broken.Store(new("/vendored/"))
	n.expect(onnode.Unchanged, "v1", "could not fetch v2")
	n.has("/ran", "one\n")
	f.broken.Store(nil)
	n.expect(onnode.Unchanged, "v2", "")
	n.has("/ran", "two\n")

	f.commit("site", "v2", "echo moved >manifests/site.pp")
	n.expect(onnode.Unchanged, "v2", "")
	n.has("/ran", "moved\n")
	n.has("<(ls /var/lib/liveboot/puppet/checkouts | wc -l)", "1\n")

	n.declare(spec.Puppet{Repository: f.url + "/elsewhere", Tag: "v2"}, "")
	n.expect(onnode.Failed, "", "no earlier checkout")
}

func TestGitThatHangs(t *testing.T) {
	n, f := newNode(t), newForge(t)
	n.standIn()
	f.commit("site", "v1", "echo one >manifests/site.pp")
	n.declare(f.site("v1"), "")
	n.expect(onnode.Unchanged, "v1", "")
	f.hangs.Store(true)
	n.expect(onnode.Unchanged, "v1", "did not finish within 20 seconds")
}

func TestDeployKey(t *testing.T) {
	n := newNode(t)
	sshd := testenv.Tool(t, "sshd")
	n.standIn()
	n.sh(`mkdir -p /run/sshd /etc/puppet-git /etc/ssh/ssh_config.d /site/manifests
		ssh-keygen -q -t ed25519 -N '' -f /host
		ssh-keygen -q -t ed25519 -N '' -f /etc/puppet-git/deploy_key
		echo 'ProxyCommand ` + sshd + ` -i -f /dev/null -h /host -o AuthorizedKeysFile=/etc/puppet-git/deploy_key.pub' >/etc/ssh/ssh_config
		cd /site; echo private >manifests/site.pp
		git init; git add .; git -c user.name=Test -c user.email=test@example.com commit -m work; git tag v1`)
	n.declare(spec.Puppet{Repository: "root@forge.invalid:/site", Tag: "v1"}, "")
	n.expect(onnode.Failed, "", "host key")
	n.sh(`echo "forge.invalid $(cat /host.pub)" >/etc/puppet-git/known_hosts`)
	n.expect(onnode.Unchanged, "v1", "")
	n.has("/ran", "private\n")
}

// withPuppet gives a node a repository, and a script for its Puppet.
func withPuppet(t *testing.T, script string) node {
	n, f := newNode(t), newForge(t)
	f.commit("site", "v1", "echo one >manifests/site.pp")
	n.declare(f.site("v1"), "")
	n.write(spec.File{Path: "/opt/puppetlabs/bin/puppet", Mode: 0o755, Content: "#!/bin/bash\n" + script})
	n.sh("rm -f /usr/{,local/}bin/puppet")
	return n
}

func TestARunIsTheSameWhoeverStartsIt(t *testing.T) {
	n := withPuppet(t, `echo "$(umask) $PWD $HOME $LANG $GIT_DIR" >/seen; echo 'Error: a => b'; exit 4`)
	printed := n.sh("umask 077; cd /tmp; HOME=/tmp LANG=C GIT_DIR=/none PATH=/none " + ScriptPath + " run")
	if !regexp.MustCompile(`^{"result":"failed","tag":"v1","commit":"\w+","at":"[-\d]+T[:\d]+Z","detail":"Error: a => b; see /run/liveboot/puppet.log"}\n$`).MatchString(printed) {
		t.Errorf("it printed %s", printed)
	}
	n.has("/seen", "0022 / /root C.UTF-8 \n")
	n.has("<(stat -c %a /run/liveboot{,/puppet.{json,log,lock}} /var/lib/liveboot/puppet | xargs)", "755 644 600 600 700\n")
}

func TestAnOutcomeSaysHowPuppetEnded(t *testing.T) {
	n := withPuppet(t, ". /ending")
	for ending, detail := range map[string]string{
		"exit 0": "wrote no summary", "exit 1": "ended with status 1;", "exit 124": "stopped after an hour", "kill -KILL $$": "ended with status 137;",
	} {
		n.write(spec.File{Path: "/ending", Mode: 0o644, Content: ending})
		n.expect(onnode.Failed, "v1", detail)
	}
	n.sh("echo damaged >" + onnode.ConfigDirectory + "settings.json")
	n.expect(onnode.Failed, "", "cut short")
}

// Puppet's parent is timeout, and that one's is the agent.
const findAgent = `agent=$(cut -d ' ' -f 4 /proc/$PPID/stat); `

func TestARunThatIsStoppedLeavesAnOutcome(t *testing.T) {
	withPuppet(t, findAgent+"kill -TERM $agent; exec sleep infinity").expect(onnode.Failed, "v1", "the run was cut short")
}

func TestNoRunStartsBesideAPuppetThatOutlivedTheAgent(t *testing.T) {
	n := withPuppet(t, findAgent+"kill -KILL $agent; cat /gate")
	n.sh("mkfifo /gate")
	if said := n.sh("! " + ScriptPath + " run"); !strings.Contains(said, "ended without an outcome") {
		t.Errorf("it said %q", said)
	}
	n.standIn()
	if got, err := Run(t.Context(), n); err != nil || got.Result != onnode.Skipped {
		t.Errorf("got %+v, %v; want a skipped run", got, err)
	}
	n.sh("echo >/gate")
	n.expect(onnode.Unchanged, "v1", "")
}

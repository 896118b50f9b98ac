//go:build linux

package onnode

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
)

const (
	deployKey  = "/etc/puppet-git/deploy_key"
	knownHosts = "/etc/puppet-git/known_hosts"

	listSeconds, fetchSeconds = 20, 600
)

// checkOut leaves a whole checkout at the link, and names it in the outcome.
func (r *run) checkOut(ctx context.Context) (err error) {
	if err := r.pruneCheckouts(); err != nil {
		return err
	}
	if err := r.updateCheckout(ctx); err != nil {
		return err
	}
	if err := r.pruneCheckouts(); err != nil {
		return err
	}
	if r.outcome.Tag, err = r.recorded(ctx, "liveboot.tag"); err != nil {
		return err
	}
	r.outcome.Commit, err = r.git(ctx, "-C", r.current(), "rev-parse", "HEAD")
	return err
}

func (r *run) pruneCheckouts() error {
	entries, err := os.ReadDir(r.state + "/checkouts")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if old := r.state + "/checkouts/" + entry.Name(); !sys.SameFile(old, r.current()) {
			if err := os.RemoveAll(old); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) updateCheckout(ctx context.Context) error {
	usable, ref := r.restoreCheckout(ctx), "refs/tags/"+r.Tag
	refs, err := r.remoteGit(ctx, listSeconds, "ls-remote", "--tags", "--", r.Repository, ref)
	if err == nil {
		wanted := idOf(refs, ref)
		if wanted == "" {
			return failure(r.Repository + " has no tag " + r.Tag + "; push it, or correct the tag")
		}
		if usable {
			if present, _ := r.git(ctx, "-C", r.current(), "rev-parse", "--quiet", "--verify", ref); present == wanted {
				return nil
			}
		}
		if err = r.fetchCheckout(ctx, ref); err == nil {
			return nil
		}
	}
	// Whatever git has said comes before this.
	fmt.Fprintln(r.log, err)
	reason := "could not fetch " + r.Tag + " (" + logged("") + ")"
	if !usable {
		return failure(reason + ", and the node has no earlier checkout of " + r.Repository)
	}
	last, err := r.recorded(ctx, "liveboot.tag")
	if err == nil {
		r.note(reason + ", so the last checkout, of " + last + ", was used")
	}
	return err
}

// idOf finds a ref in the output of ls-remote, which also lists those that only end so.
func idOf(refs, ref string) string {
	for line := range strings.Lines(refs) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == ref {
			return fields[0]
		}
	}
	return ""
}

// restoreCheckout undoes edits to the last checkout. It is false if there is no sound one of this repository.
func (r *run) restoreCheckout(ctx context.Context) bool {
	_ = os.Remove(r.current() + "/.git/index.lock")
	for _, args := range [][]string{
		{"--git-dir", ".git", "reset", "--quiet", "--hard", "--recurse-submodules"},
		{"--git-dir", ".git", "clean", "--quiet", "-ffdx"},
		{"submodule", "--quiet", "foreach", "--recursive", "git", "clean", "--quiet", "-ffdx"},
	} {
		cmd := r.command(ctx, "git", append([]string{"-C", r.current()}, args...)...)
		// In the log, its complaint would be taken for the reason why a fetch failed.
		cmd.Stdout, cmd.Stderr = nil, nil
		if cmd.Run() != nil {
			return false
		}
	}
	url, _ := r.recorded(ctx, "remote.origin.url")
	return url == r.Repository
}

// The link moves only once the new checkout is whole, submodules and all.
func (r *run) fetchCheckout(ctx context.Context, ref string) error {
	dir, err := os.MkdirTemp(r.state+"/checkouts", "")
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--quiet"}, {"remote", "add", "origin", r.Repository}, {"config", "liveboot.tag", r.Tag}} {
		if _, err := r.git(ctx, append([]string{"-C", dir}, args...)...); err != nil {
			return err
		}
	}
	if _, err := r.remoteGit(ctx, fetchSeconds, "-C", dir, "fetch", "--quiet", "--no-tags", "origin", ref+":"+ref); err != nil {
		return err
	}
	if _, err := r.git(ctx, "-C", dir, "checkout", "--quiet", "--detach", ref+"^{commit}"); err != nil {
		return err
	}
	if _, err := r.remoteGit(ctx, fetchSeconds, "-C", dir, "submodule", "--quiet", "update", "--init", "--recursive"); err != nil {
		return err
	}
	if err := sys.SyncFS(dir); err != nil {
		return err
	}
	return sys.Relink(dir, r.current())
}

// recorded returns what the last checkout was fetched as.
func (r *run) recorded(ctx context.Context, key string) (string, error) {
	return r.git(ctx, "config", "--file", r.current()+"/.git/config", key)
}

func (r *run) git(ctx context.Context, args ...string) (string, error) {
	return output(r.command(ctx, "git", args...))
}

func (r *run) remoteGit(ctx context.Context, seconds int, args ...string) (string, error) {
	ssh := "ssh -o BatchMode=yes -o StrictHostKeyChecking=yes -o ConnectTimeout=15 -o ServerAliveInterval=15"
	if sys.Exists(deployKey) {
		ssh += " -o IdentitiesOnly=yes -i " + deployKey
	}
	if sys.Exists(knownHosts) {
		ssh += " -o UserKnownHostsFile=" + knownHosts
	}
	limited := []string{"--kill-after", "5", strconv.Itoa(seconds), "git", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	cmd := r.command(ctx, "timeout", append(limited, args...)...)
	cmd.Env = append(os.Environ(), "GIT_SSH_COMMAND="+ssh, "GIT_TERMINAL_PROMPT=0", "GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=60")
	// ssh or a credential helper may stay behind, and would keep the lock.
	cmd.ExtraFiles = nil
	text, err := output(cmd)
	if status := exitStatus(err); status == timedOut || status == killed {
		fmt.Fprintf(r.log, "git did not finish within %d seconds\n", seconds)
	}
	return text, err
}

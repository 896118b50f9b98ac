//go:build linux

package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// part is made by its recipe, which is called as: NAME.sh OUT [BASE FILES] ARGS...
type part struct {
	name string
	// variant tells apart the parts that share a recipe.
	variant string
	// base is the directory of the part that this one is cut from.
	base string
	// files is the embedded directory that the recipe reads.
	files string
	// shipped are files of the product's that it reads, beside the lab's own.
	shipped fs.FS
	args    []string
	finish  func(out string) error
}

func (p part) recipe() string { return "recipe/" + p.name + ".sh" }

func (p part) digest() (string, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, p.base, p.args)
	add := func(from fs.FS, root string) error {
		if from == nil || root == "" {
			return nil
		}
		return fs.WalkDir(from, root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(from, path)
			fmt.Fprintf(sum, "%s %d %s", path, len(content), content)
			return err
		})
	}
	err := errors.Join(add(sources, p.recipe()), add(sources, p.files), add(p.shipped, "."))
	return fmt.Sprintf("%.6x", sum.Sum(nil)), err
}

type builder struct {
	dir      string
	progress io.Writer
}

// part returns the directory of p, which it builds unless it is there.
func (b builder) part(ctx context.Context, p part) (string, error) {
	digest, err := p.digest()
	if err != nil {
		return "", err
	}
	stem := filepath.Join(b.dir, p.name+p.variant+"-")
	final := stem + digest
	if _, err := os.Stat(final); err == nil {
		return final, nil
	}

	fmt.Fprintf(b.progress, "Building the lab's %s image (once)\n", p.name)
	outdated, _ := filepath.Glob(stem + "*")
	for _, path := range outdated {
		if err := os.RemoveAll(path); err != nil {
			return "", err
		}
	}
	out := stem + "unfinished"
	if err := b.cook(ctx, p, out); err != nil {
		return "", fmt.Errorf("building the %s image: %w", p.name, err)
	}
	return final, os.Rename(out, final)
}

func (b builder) cook(ctx context.Context, p part, out string) error {
	src := filepath.Join(out, "src")
	if err := os.CopyFS(src, sources); err != nil {
		return err
	}
	if p.shipped != nil {
		if err := os.CopyFS(src, p.shipped); err != nil {
			return err
		}
	}
	args := []string{filepath.Join(src, p.recipe()), out}
	if p.base != "" {
		args = append(args, p.base, filepath.Join(src, p.files))
	}
	cmd := exec.CommandContext(ctx, "bash", append(args, p.args...)...)
	cmd.Stdout, cmd.Stderr = b.progress, b.progress
	// What a recipe mounts must not outlive it, or removing its output would
	// reach into the host's /dev.
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if err := cmd.Run(); err != nil {
		return err
	}
	if p.finish == nil {
		return nil
	}
	return p.finish(out)
}

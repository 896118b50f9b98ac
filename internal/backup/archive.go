// Package backup reads and writes all that a cluster needs to be made again: a
// snapshot of etcd and the CAs, as a gzipped tar archive encrypted with age.
package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// The archive holds the manifest, then the keys, and last the snapshot.
const (
	format       = 2
	manifestName = "manifest.json"
	keysPrefix   = "pki/"
	snapshotName = "etcd.db"

	// keysParent is where keysPrefix is on a controller.
	keysParent = "/etc/kubernetes/"

	// These bound all that comes before the snapshot, which is held in memory. Real keys take about 15 KiB.
	maxHeldBytes = 8 << 20
	maxKeys      = 64
)

// requiredKeys cannot be made anew: every node and service account rests on them.
var requiredKeys = []string{"ca.crt", "ca.key", "sa.pub", "sa.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"}

// Manifest says what was backed up.
type Manifest struct {
	Format            int       `json:"format"`
	Created           time.Time `json:"created"`
	ClusterID         string    `json:"cluster_id"`
	ClusterName       string    `json:"cluster_name"`
	Endpoint          string    `json:"endpoint"`
	KubernetesVersion string    `json:"kubernetes_version"`
	PodCIDR           string    `json:"pod_cidr"`
	ServiceCIDR       string    `json:"service_cidr"`
}

// ManifestOf describes a backup that is made now.
func ManifestOf(c spec.Cluster) Manifest {
	return Manifest{
		Format: format, Created: time.Now().UTC().Truncate(time.Second), ClusterID: c.ID, ClusterName: c.Name, Endpoint: c.Endpoint.String(),
		KubernetesVersion: c.KubernetesVersion, PodCIDR: c.PodCIDR.String(), ServiceCIDR: c.ServiceCIDR.String(),
	}
}

// Fits reports why a cluster could not run on the backup.
func (m Manifest) Fits(c spec.Cluster) error {
	var problems []error
	want := ManifestOf(c)
	for _, field := range [][3]string{
		{"id", m.ClusterID, want.ClusterID}, {"name", m.ClusterName, want.ClusterName}, {"endpoint", m.Endpoint, want.Endpoint},
		{"pod_cidr", m.PodCIDR, want.PodCIDR}, {"service_cidr", m.ServiceCIDR, want.ServiceCIDR},
	} {
		if field[1] != field[2] {
			problems = append(problems, fmt.Errorf("the backup is of a cluster whose %s is %s, and this one's is %s", field[0], field[1], field[2]))
		}
	}
	if err := spec.CheckUpgrade(m.KubernetesVersion, c.KubernetesVersion); err != nil {
		problems = append(problems, fmt.Errorf("the backup is of Kubernetes %s, and %w", m.KubernetesVersion, err))
	}
	return errors.Join(problems...)
}

// Contents are a backup in the clear.
type Contents struct {
	Manifest
	// Keys are the CAs, the service account key and, from format 2 on, those that encrypt Secrets, at their paths on a controller.
	Keys []spec.File
	// Snapshot ends with an error, and not io.EOF, unless it has the checksum that etcd gave it.
	Snapshot      io.Reader
	SnapshotBytes int64
}

func (c Contents) checkKeys() error {
	var missing []string
	for _, name := range requiredKeys {
		if key, _ := c.key(keysPrefix + name); strings.TrimSpace(key.Content) == "" {
			missing = append(missing, keysPrefix+name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("it lacks %s, or has only an empty file", strings.Join(missing, ", "))
	}
	return nil
}

// key finds a key by its name in the archive.
func (c Contents) key(name string) (spec.File, bool) {
	i := slices.IndexFunc(c.Keys, func(f spec.File) bool { return f.Path == keysParent+name })
	if i < 0 {
		return spec.File{}, false
	}
	return c.Keys[i], true
}

func write(to io.Writer, recipients Recipients, c Contents) error {
	// The label would pass for a recipient.
	if len(recipients) == 0 {
		return errors.New("there is no key to encrypt it to")
	}
	encrypted, err := age.Encrypt(to, append(slices.Clone(recipients), new(label))...)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(encrypted)
	archive := tar.NewWriter(packed)
	add := func(name string, mode fs.FileMode, content io.Reader, size int64) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: size, ModTime: c.Created}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}

	manifest, err := json.MarshalIndent(c.Manifest, "", "  ")
	if err != nil {
		return err
	}
	for _, f := range append([]spec.File{{Path: manifestName, Content: string(manifest), Mode: 0o644}}, c.Keys...) {
		if err := add(strings.TrimPrefix(f.Path, keysParent), f.Mode, strings.NewReader(f.Content), int64(len(f.Content))); err != nil {
			return err
		}
	}
	if err := add(snapshotName, 0o600, checked(c.Snapshot, c.SnapshotBytes), c.SnapshotBytes); err != nil {
		return err
	}
	return errors.Join(archive.Close(), packed.Close(), encrypted.Close())
}

// read reads as far as the snapshot. The rest is what follows that.
func read(decrypted io.Reader) (c Contents, rest io.Reader, err error) {
	unpacked, err := gzip.NewReader(decrypted)
	if err != nil {
		return c, nil, err
	}
	room := int64(maxHeldBytes)
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			err = errors.New("it has no " + snapshotName)
		}
		if err != nil {
			return c, nil, err
		}
		if header.Name == snapshotName && c.Format != 0 {
			c.Snapshot, c.SnapshotBytes = checked(archive, header.Size), header.Size
			return c, unpacked, nil
		}
		if room -= header.Size; room < 0 || len(c.Keys) == maxKeys {
			return c, nil, fmt.Errorf("with %.100q it has more than %d MiB or %d files before the snapshot", header.Name, maxHeldBytes>>20, maxKeys)
		}
		if err := c.take(header, archive); err != nil {
			return c, nil, err
		}
	}
}

func (c *Contents) take(header *tar.Header, from io.Reader) error {
	isManifest := header.Name == manifestName && c.Format == 0
	isKey := c.Format != 0 && strings.HasPrefix(header.Name, keysPrefix) && path.Clean(header.Name) == header.Name
	if !isManifest && !isKey {
		return fmt.Errorf("it holds %.100q, which has no place there", header.Name)
	}
	if _, twice := c.key(header.Name); twice {
		return fmt.Errorf("it holds %.100q twice", header.Name)
	}
	content, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	if isKey {
		c.Keys = append(c.Keys, spec.File{Path: keysParent + header.Name, Content: string(content), Mode: fs.FileMode(header.Mode).Perm()})
		return nil
	}
	err = json.Unmarshal(content, &c.Manifest)
	if c.Format > format {
		return newerFormat(c.Format)
	}
	return err
}

type newerFormat int

func (f newerFormat) Error() string {
	return fmt.Sprintf("it has format %d, and this provider reads up to %d; upgrade the provider", int(f), format)
}

// checked passes on a snapshot, whose last bytes are the SHA-256 of the others.
func checked(snapshot io.Reader, size int64) io.Reader {
	sum := sha256.New()
	var trailer bytes.Buffer
	return io.MultiReader(
		io.TeeReader(io.LimitReader(snapshot, size-sha256.Size), sum),
		io.TeeReader(io.LimitReader(snapshot, sha256.Size), &trailer),
		verdict(func() error {
			if !bytes.Equal(sum.Sum(nil), trailer.Bytes()) {
				return errors.New("etcd's snapshot does not match its checksum")
			}
			return io.EOF
		}),
	)
}

// verdict is a reader with nothing but an end.
type verdict func() error

func (v verdict) Read([]byte) (int, error) { return 0, v() }

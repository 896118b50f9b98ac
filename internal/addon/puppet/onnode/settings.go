// Package onnode applies a tag of a git repository with masterless Puppet. It is the agent's subcommand puppet.
package onnode

import "github.com/liveboot/terraform-provider-liveboot/internal/spec"

const (
	// ProgramPath is a declared file that runs this subcommand.
	ProgramPath = spec.ProgramDirectory + "/puppet"
	// ConfigDirectory has settings.json, and Hiera's and Facter's files.
	ConfigDirectory = "/etc/liveboot/puppet.d/"
)

// Settings are the content of settings.json.
type Settings struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	Manifest   string `json:"manifest"`
	Enforce    bool   `json:"enforce"`
	Certname   string `json:"certname"`
}

package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
)

// refuseLockout stops an edit of the keys before the cluster is saved with it.
// What is unknown is checked when the apply plans again.
func (s *session) refuseLockout(diags *diag.Diagnostics, u clusterUpdate) {
	// A foreign cluster was imported without any keys, and its nodes are not given these.
	if s.site == nil || !u.change.Touches("ssh_authorized_keys") || len(u.from.SSHAuthorizedKeys) == 0 {
		return
	}
	if err := s.site.CheckEdit(u.from.SSHAuthorizedKeys, u.to.SSHAuthorizedKeys); err != nil {
		diags.AddAttributeError(path.Root("ssh_authorized_keys"), "This edit would lock the provider out of cluster "+u.from.Name,
			err.Error()+"\n\nTo replace the provider's key, give it both the old and the new one for this apply: in the SSH agent, or one of them as ssh.private_key.")
	}
}

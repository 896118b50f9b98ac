variable "tailscale_key" {
  type      = string
  ephemeral = true
}

resource "liveboot_ssh_worker" "rented" {
  depends_on = [liveboot_controller.all]

  cluster = liveboot_cluster.main.spec
  name    = "rented-1"
  address = "203.0.113.9"

  before_join = [
    "command -v tailscale || curl -fsSL https://tailscale.com/install.sh | sh",
    "tailscale up --auth-key \"file:$SECRETS/tailscale\"",
  ]
  before_join_secrets_wo = { tailscale = var.tailscale_key }
  node_interface         = "tailscale0"
}

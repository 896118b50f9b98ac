locals {
  controllers = {
    cp1 = { mac = "52:54:00:00:00:11", address = "192.0.2.11", bmc = "198.51.100.11" }
    cp2 = { mac = "52:54:00:00:00:12", address = "192.0.2.12", bmc = "198.51.100.12" }
    cp3 = { mac = "52:54:00:00:00:13", address = "192.0.2.13", bmc = "198.51.100.13" }
  }
}

resource "liveboot_cluster" "main" {
  name                 = "lab"
  endpoint             = "k8s.example.com"
  controller_addresses = [for c in local.controllers : c.address]
  kubernetes_version   = "1.36.8"
  os_version           = "4757.2.4"
  ssh_authorized_keys  = [file("~/.ssh/id_ed25519.pub")]

  kubeadm_patches = [
    yamlencode({ kind = "KubeletConfiguration", maxPods = 200 }),
  ]

  # Only the workers with pool = "edge" get this extension.
  pools = {
    edge = { extensions = { tailscale = "1.80.0" } }
  }
}

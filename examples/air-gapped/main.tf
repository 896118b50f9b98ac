# A site where neither the machines nor the host that runs Terraform reach the
# internet. That host needs the provider and the ipxe package beforehand.

terraform {
  required_providers {
    liveboot = { source = "liveboot/liveboot" }
  }
}

locals {
  controllers = {
    cp1 = { mac = "52:54:00:00:00:11", address = "192.0.2.11", bmc = "198.51.100.11" }
  }
  workers = {
    w1 = { mac = "52:54:00:00:00:21", address = "192.0.2.21", bmc = "198.51.100.21" }
    w2 = { mac = "52:54:00:00:00:22", address = "192.0.2.22", bmc = "198.51.100.22" }
  }
}

provider "liveboot" {}

resource "liveboot_cluster" "main" {
  name                 = "vault"
  endpoint             = local.controllers.cp1.address
  controller_addresses = [for c in local.controllers : c.address]
  kubernetes_version   = "1.36.8"
  os_version           = "4757.2.4"
  ssh_authorized_keys  = var.ssh_authorized_keys

  mirrors = {
    # Below amd64-usr/4757.2.4/, each with its .sig beside it:
    #   flatcar_production_pxe.vmlinuz
    #   flatcar_production_pxe_image.cpio.gz
    #   flatcar_production_image.bin.bz2, unless enable_install is false
    # Flatcar's key verifies them. For a build of your own, set os_signing_key.
    os = "https://mirror.example.com/flatcar"

    # kubernetes-v1.36.8-x86-64.raw and kubernetes/SHA256SUMS, from the sysext bakery.
    extensions = "https://mirror.example.com/extensions"

    # What `kubeadm config images list --kubernetes-version 1.36.8` prints, and
    # the images of your network plugin and workloads.
    registries = { "*" = "https://registry.example.com" }
  }
  ca_bundle   = var.ca_bundle
  ntp_servers = ["ntp.example.com"]
}

resource "liveboot_controller" "all" {
  for_each = local.controllers

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = "ipmi://${each.value.bmc}" }
}

resource "liveboot_worker" "all" {
  for_each   = local.workers
  depends_on = [liveboot_controller.all]

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = "ipmi://${each.value.bmc}" }
}

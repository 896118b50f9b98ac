# A Matchbox that the site already has netboots the machines (matchbox.tf), and
# liveboot does the rest.

locals {
  machines = {
    cp1 = { role = "controller", mac = "52:54:00:00:00:11", address = "192.0.2.11", bmc = "198.51.100.11" }
    w1  = { role = "worker", mac = "52:54:00:00:00:21", address = "192.0.2.21", bmc = "198.51.100.21" }
    w2  = { role = "worker", mac = "52:54:00:00:00:22", address = "192.0.2.22", bmc = "198.51.100.22" }
  }
  controllers = { for name, machine in local.machines : name => machine if machine.role == "controller" }
  workers     = { for name, machine in local.machines : name => machine if machine.role == "worker" }
}

provider "liveboot" {
  boot_server = { external = true }
}

resource "liveboot_cluster" "main" {
  name                 = "matchbox"
  endpoint             = local.controllers.cp1.address
  controller_addresses = [for c in local.controllers : c.address]
  kubernetes_version   = "1.36.8"
  os_version           = "4757.2.4"
  ssh_authorized_keys  = var.ssh_authorized_keys
}

# Each attribute must be the same here as on the node. The provider does not go
# on with a machine that has booted anything else.
data "liveboot_ignition" "all" {
  for_each = local.machines

  cluster        = liveboot_cluster.main.spec
  role           = each.value.role
  name           = each.key
  mac            = each.value.mac
  address        = each.value.address
  enable_install = false
}

resource "liveboot_controller" "all" {
  for_each   = local.controllers
  depends_on = [matchbox_group.all]

  cluster        = liveboot_cluster.main.spec
  name           = each.key
  mac            = each.value.mac
  address        = each.value.address
  bmc            = { url = "ipmi://${each.value.bmc}" }
  enable_install = false
}

resource "liveboot_worker" "all" {
  for_each   = local.workers
  depends_on = [liveboot_controller.all]

  cluster        = liveboot_cluster.main.spec
  name           = each.key
  mac            = each.value.mac
  address        = each.value.address
  bmc            = { url = "ipmi://${each.value.bmc}" }
  enable_install = false
}

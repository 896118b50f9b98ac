resource "liveboot_controller" "all" {
  for_each = local.controllers

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = "ipmi://${each.value.bmc}" }

  # etcd gets the smallest blank NVMe disk to itself.
  volumes = {
    etcd = { path = "/var/lib/etcd", transport = "nvme" }
  }
}

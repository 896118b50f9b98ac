# Matchbox must be v0.11.0 or later, for Ignition's spec 3.4.
#
# Stock iPXE may lack HTTPS and checks no signature, so machines get verified
# copies of the OS from Matchbox's assets. Before the first apply, and before each
# change of os_version, run this on Matchbox's host:
#
#   sudo ./get-assets.sh stable 4757.2.4 /var/lib/matchbox/assets

locals {
  matchbox_host = "matchbox.example.com"
  os_assets     = "/assets/flatcar/${liveboot_cluster.main.os_version}"
}

provider "matchbox" {
  endpoint    = "${local.matchbox_host}:8081"
  client_cert = file("~/.config/matchbox/client.crt")
  client_key  = file("~/.config/matchbox/client.key")
  ca          = file("~/.config/matchbox/ca.crt")
}

resource "matchbox_profile" "all" {
  for_each = local.machines

  name = "${liveboot_cluster.main.name}-${each.key}"

  kernel = "${local.os_assets}/${basename(data.liveboot_ignition.all[each.key].kernel_url)}"
  initrd = ["${local.os_assets}/${basename(data.liveboot_ignition.all[each.key].initrd_url)}"]

  args = concat(
    [
      "initrd=${basename(data.liveboot_ignition.all[each.key].initrd_url)}",
      "ignition.config.url=http://${local.matchbox_host}:8080/ignition?mac=${each.value.mac}",
    ],
    split(" ", data.liveboot_ignition.all[each.key].kernel_cmdline),
  )
  raw_ignition = data.liveboot_ignition.all[each.key].rendered
}

resource "matchbox_group" "all" {
  for_each = local.machines

  name     = matchbox_profile.all[each.key].name
  profile  = matchbox_profile.all[each.key].name
  selector = { mac = each.value.mac }
}

# The first release, which also reads main.tf, has none of these.
resource "liveboot_controller" "all" {
  volumes = local.nodes[each.key].volumes
}

resource "liveboot_worker" "all" {
  volumes    = local.nodes[each.key].volumes
  extensions = local.nodes[each.key].extensions
}

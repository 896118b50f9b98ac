ephemeral "liveboot_bootstrap_data" "worker" {
  depends_on = [liveboot_controller.all]

  cluster = liveboot_cluster.main.spec
  role    = "worker"
  files   = { "/etc/motd" = { content = "A worker of the cluster lab.\n" } }
}

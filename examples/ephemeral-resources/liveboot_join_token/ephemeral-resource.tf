ephemeral "liveboot_join_token" "workers" {
  depends_on = [liveboot_controller.all]

  cluster  = liveboot_cluster.main.spec
  lifetime = "15m"
}

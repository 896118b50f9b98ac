list "liveboot_controller" "all" {
  provider = liveboot

  config {
    controller = "192.0.2.11"
  }
}

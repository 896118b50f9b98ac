list "liveboot_worker" "all" {
  provider = liveboot

  config {
    controller = "192.0.2.11"
  }
}

action "liveboot_puppet" "w1" {
  config {
    node = liveboot_worker.all["w1"]
  }
}

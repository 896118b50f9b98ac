action "liveboot_power" "order" {
  for_each = toset(["on", "off", "reset"])

  config {
    node  = liveboot_worker.all["w1"]
    state = each.key
  }
}

action "liveboot_reprovision" "w1" {
  config {
    node = liveboot_worker.all["w1"]
  }
}

variable "recipient" {
  type = string
}

action "liveboot_backup" "now" {
  config {
    cluster    = liveboot_cluster.main.spec
    path       = "by-action.age"
    recipients = [var.recipient]
  }
}

# terraform apply -invoke=action.liveboot_backup.now
action "liveboot_backup" "now" {
  config {
    cluster    = liveboot_cluster.main.spec
    path       = "backups/lab.tar.gz.age"
    recipients = [file("backup-key.pub")]
  }
}

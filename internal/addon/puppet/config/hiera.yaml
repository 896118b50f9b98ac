version: 5
hierarchy:
  - name: Terraform
    data_hash: json_data
    datadir: .
    path: values.json

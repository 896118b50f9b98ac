#!/bin/bash
# Reads the planted Secret from each of these API servers, and writes another, until the file "enough" appears.
ask() {
	curl --silent --show-error --fail --noproxy '*' --max-time 20 --cacert admin.pem --cert admin.pem --header 'Content-Type: application/json' "$@" 2>&1
}
kubectl config view --raw --output json |
	jq -r '.users[0].user["client-certificate-data", "client-key-data"], .clusters[0].cluster["certificate-authority-data"] | @base64d' >admin.pem
until [[ -e enough ]]; do
	for address; do
		secrets=https://$address:6443/api/v1/namespaces/default/secrets
		if answer=$(ask "$secrets/keepsake") && [[ $answer == *a2VwdA==* ]] &&
			answer=$(ask "$secrets" --data '{"metadata": {"generateName": "meanwhile-"}}') &&
			answer=$(ask "$secrets"); then
			echo read
		else
			echo "failed at $address: $answer"
		fi
	done
	sleep 2
done

# Checks every broker where its logs lie, and merges the reports on this machine. A broker needs only Node.
#
#   ansible-playbook -i INVENTORY --become --become-user kafka --forks 50 check-fleet.yml
- name: Check the logs of every broker
  hosts: "{{ segscan_hosts | default('kafka') }}"
  gather_facts: false
  # A play's variables outrank the inventory's, so the defaults go under other names.
  vars:
    script: "{{ segscan_script | default(playbook_dir + '/../dist/segscan-standalone.cjs') }}"
    results: "{{ segscan_results | default('segscan-results') | realpath }}"
    check_command: >-
      {{ [segscan_node | default('node'), 'segscan.cjs', 'check', '--json', '--host', inventory_hostname]
         + segscan_flags | default(['--max-rate', '100M'])
         + segscan_log_dirs | default(['/var/lib/kafka']) }}
    # Every broker's report is named, so one that never came makes the result incomplete.
    merge_command: >-
      {{ ['node', script | realpath, 'merge']
         + (['--describe', segscan_describe | realpath] if segscan_describe is defined else [])
         + ['brokers/'] | product(ansible_play_hosts_all, ['.json']) | map('join') | list }}

  tasks:
    - name: Remove the last run's results, which could pass for this one's
      ansible.builtin.file:
        path: "{{ results }}/{{ item }}"
        state: absent
      loop: [brokers, fleet.json]
      delegate_to: localhost
      become: false
      run_once: true

    - name: Make a working directory
      ansible.builtin.tempfile:
        state: directory
        prefix: segscan.
      register: work

    - name: Check this broker
      block:
        - name: Copy segscan
          ansible.builtin.copy:
            src: "{{ script | realpath }}"
            dest: "{{ work.path }}/segscan.cjs"
            mode: "0600"

        # Statuses 1 (damaged) and 2 (incomplete) are results, but only with a report: Node also exits with 1 when
        # it crashes, and segscan with 2 when it finds no log.
        - name: Check the logs
          ansible.builtin.shell:
            cmd: "{{ check_command | map('quote') | join(' ') }} > report.json; test $? -le 2 && test -s report.json"
            chdir: "{{ work.path }}"
          # Hours may pass, which one connection should not have to last.
          async: 86400
          poll: "{{ segscan_poll_seconds | default(10) }}"
          changed_when: false

        - name: Fetch the report
          ansible.builtin.fetch:
            src: "{{ work.path }}/report.json"
            dest: "{{ results }}/brokers/{{ inventory_hostname }}.json"
            flat: true
      always:
        - name: Remove the working directory
          ansible.builtin.file:
            path: "{{ work.path }}"
            state: absent

    - name: Merge on this machine
      delegate_to: localhost
      become: false
      run_once: true
      block:
        - name: Merge the reports into fleet.json
          ansible.builtin.shell:
            cmd: "{{ merge_command | map('quote') | join(' ') }} --json > fleet.json; test $? -le 2 && test -s fleet.json"
            chdir: "{{ results }}"

        - name: Merge the reports as text
          ansible.builtin.command:
            argv: "{{ merge_command }}"
            chdir: "{{ results }}"
          register: merged
          changed_when: false
          failed_when: merged.rc not in [0, 1, 2]

        - name: Show the result
          ansible.builtin.debug:
            msg: "{{ merged.stdout_lines + merged.stderr_lines }}"
          failed_when: merged.rc == 2 or (merged.rc == 1 and segscan_fail_on_damage | default(false) | bool)

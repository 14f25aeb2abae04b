"""What any program needs from the machine: safe writes, folders, logs, progress and the compiler."""

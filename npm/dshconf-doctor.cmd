@echo off
rem Double-click this file. It leaves a prompt open, at which the suggested commands can be pasted.
pushd "%~dp0"
if not exist python\python.exe goto still_packed
call .\dshconf.cmd doctor
"%ComSpec%" /d /k
exit /b

:still_packed
echo Extract the whole zip first, then double-click this file in the extracted folder.
chcp 936 >nul 2>&1
echo 请先解压整个 zip 文件，再在解压后的文件夹中双击本文件。
pause

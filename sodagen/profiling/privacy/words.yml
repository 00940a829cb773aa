# Words in columns' names and values, a line or two for each language or topic.
# `word` is a whole word, `word*` the start of one, `*word*` any part, and `two_words` a phrase. Words in scripts
# that have no spaces match anywhere. Case and accents do not count. Cyrillic and Greek words also match in Latin letters.

# Tells who somebody is. A last word from `kinds` undoes it, as in email_type.
identity: >
  *email* *e_mail* mail phone* *telephone* cellphone homephone workphone tel mob mobile cell fax msisdn whatsapp
  telegram skype instagram insta twitter wechat *surname* sur_name *firstname* *lastname* *fullname* forename
  first_name last_name full_name nickname nick username screenname fname lname mname uname initials patronym*
  login signature cardholder passport* citizenid ssn sin nino nin tin itin ein mrn nhs_number nhs_no tfn nric
  medicare iban imei imsi national_id tax_id taxid id_card id_number
  *vorname* *nachname* familienname geburtsname benutzername *telefon* handy handynummer mobilnummer *rufnummer*
  *ausweis* reisepass* passnummer steuer_id steuerid steuernummer steuerident* *versicherungsn* versichertenn*
  svnr sv_nummer ahv *kontonummer* kontonr konto_nr personalnummer personalnr
  prenom* courriel portable passeport secu securite_sociale nir nss rib matricule identifiant
  apellido* correo celular movil dni nie nif curp rfc cedula rut cuil pasaporte seguridad_social clabe
  cognome nominativo cellulare codice_fiscale cod_fiscale cod_fisc passaporto tessera_sanitaria
  sobrenome apelido telemovel cpf rg cnh pis passaporte pix
  voornaam achternaam roepnaam telefoon* bsn burgerservice* sofinummer paspoort* rekeningnummer rijksregister*
  imie nazwisko pesel dowod* paszport* prijmeni rodne_cislo vezeteknev keresztnev taj cnp oib jmbg egn
  fornamn efternamn fornavn etternavn efternavn etunimi sukunimi personnummer personnr fodselsnummer cpr hetu
  henkilotunnus epost e_post soyad* eposta e_posta kimlik tckn pasaport*
  фио піб фамилия фамилии отчеств* прізвищ* почт* пошт* телефон* тел моб паспорт* снилс инн іпн полис логин табельн*
  fio inn snils familiya otchestvo
  επωνυμο ονοματεπωνυμο πατρωνυμο τηλεφων* κινητο αφμ αμκα αδτ ταυτοτητ* διαβατηρι*
  هاتف جوال موبايل بريد هوية جواز إقامة آيبان رقم_قومي رقم_وطني تلفن کد_ملی نام_خانوادگی
  טלפון נייד דואל אימייל תז תעודת_זהות מספר_זהות דרכון שם_פרטי שם_משפחה
  फोन फ़ोन मोबाइल ईमेल आधार पैन पासपोर्ट उपनाम aadhaar aadhar pan uan
  นามสกุล ชื่อเล่น โทรศัพท์ เบอร์ อีเมล บัตรประชาชน เลขประจำตัว หนังสือเดินทาง เลขบัญชี เลขที่บัญชี
  姓名 姓氏 昵称 电话 電話 手机 手機 邮箱 郵箱 身份证 身分證 证件 护照 護照 社保 账号 帳號 卡号 微信号 工号 学号
  氏名 名前 苗字 フリガナ ふりがな 携帯 メール マイナンバー 個人番号 旅券 免許 口座番号 保険証
  성명 성함 닉네임 전화 휴대폰 핸드폰 연락처 이메일 주민 여권 계좌 카드번호 사번 학번 면허
  ho_ten ho_va_ten dien_thoai sdt cccd cmnd ho_chieu so_tai_khoan nik ktp npwp telepon no_hp rekening

# Belongs to somebody, or is secret. A last word from `kinds` undoes it, as in pay_method.
private: >
  *address* addr* *addr street* ip ipv mac plate vin home_lat* home_lon* home_lng house_lat* house_lon*
  residence_lat* residence_lon* last_four card_last cvv cvc pin otp totp psk jwt pwd pw psw pswd auth *passw*
  passcode passphrase passhash secret secrets *token credential* bearer cookie* mnemonic memorable session_id
  recovery_phrase seed_phrase seed_words recovery_words door_code gate_code entry_code alarm_code access_code
  recovery_code security_code security_answer hometown home_town home_city
  *salar* payroll paycheck payslip pay wage wages bonus sal remunerat* compensat* annual_comp total_comp base_comp
  earning* income stipend* take_home takehome pension ctc hourly_rate net_worth credit_score fico
  memo memos note notes comment comments remark remarks feedback free_text freetext narrative bio
  *adres* *anschrift* *strasse* wohnort kennzeichen *kennwort* *gehalt* lohn *lohn *einkommen* vergutung
  verguetung entgelt verdienst bezuge schufa* *notiz* *bemerkung* anmerkung* *kommentar* freitext verwendungszweck
  rue domicile immatriculation mot_de_passe mdp salaire* paie traitement revenu revenus commentaire* remarque*
  direccion domicilio calle contrasena clave sueldo* nomina remuneraci* retribuci* comentario* observacion* notas
  indirizzo residenza targa stipendio retribuzion* reddito ral commento commenti annotazion*
  endereco morada senha renda remuneracao observac* obs
  straat wachtwoord kenteken loon *inkomen* opmerking* notitie*
  ulica haslo wynagrodzeni* pensja zarobki dochod uwagi notatk* heslo mzda plat poznamk* fizetes jelszo
  lon_sek manadslon arslon losenord palkka salasana osoite sifre parola maas maasi ucreti notlar
  адрес* улиц* пароль пароля токен секрет* пин ключ зарплат* заработ* жалован* оклад* зп доход* премия
  примечани* комментари* заметк* коментар* примітк* oklad zarplat*
  διευθυνση οδοσ μισθ* αποδοχ* εισοδημα κωδικοσ_προσβασησ σημειωσ* σχολια σχολιο παρατηρησ*
  عنوان راتب رواتب أجر دخل كلمة_مرور كلمة_سر ملاحظ* تعليق* آدرس نشانی حقوق رمز_عبور یادداشت
  כתובת שכר משכורת הכנסה סיסמה הערה הערות
  पता वेतन तनख्वाह आय पासवर्ड टिप्पण*
  ที่อยู่ เงินเดือน ค่าจ้าง รายได้ รหัสผ่าน หมายเหตุ ความคิดเห็น
  地址 住址 车牌 工资 工資 薪 奖金 年收入 月收入 密码 密碼 密钥 令牌 备注 備註 留言 评论
  住所 給与 給料 年収 月給 時給 基本給 年俸 賞与 報酬 パスワード 暗証 トークン 備考 メモ コメント
  주소 급여 연봉 월급 시급 기본급 소득 비밀번호 암호 토큰 비고 메모
  dia_chi luong_thang muc_luong tien_luong luong_co_ban thu_nhap mat_khau ghi_chu alamat gaji sandi catatan

births: >
  *birth* bday dob yob born *geburt* geboren geb_datum gebdatum *naissance* *nacimiento* fecha_nac *nascita*
  *nascimento* data_nasc geboorte* urodzeni* narozeni szulet* fodelse* fodselsdato syntyma* dogum
  *рожд* др народж* γεννησ* ميلاد ولادة تولد לידה जन्म* วันเกิด 出生 生日 生年月日 誕生日 생년월일 생일 ngay_sinh lahir

# Health, belief, origin and the like. No other word undoes one.
sensitive: >
  diagnosis diagnoses diagnose diagnosen diag dx rx meds icd medicat* prescription* allergy allergies disabilit*
  disease* illness* symptom* medical_condition health_condition medical_history blood bloodtype bmi hiv pregnan*
  systolic diastolic glucose hba cholesterol religio* faith ethni* race caste sexual* marital political
  union_member* trade_union criminal conviction* immigration
  krankheit* erkrankung* befund* medikament* medikation allergie* blutgruppe behinderung* konfession
  familienstand gewerkschaft* vorstrafe*
  maladie* pathologie* medicament* sanguin handicap confession syndica* etat_civil situation_familiale
  diagnostico* enfermedad* medicaci* alergi* sanguineo sangre discapacidad etnia raza estado_civil sindica*
  diagnosi malatti* patologi* farmac* sanguigno invalidita stato_civile doenca* religiao raca deficiencia
  aandoening* ziekte medicatie bloedgroep religie geloof burgerlijke_staat
  rozpoznanie diagnoz* chorob* krwi wyznanie religia stan_cywilny teshis tani hastalik* kan_grubu dini medeni
  диагноз* діагноз* заболеван* болезн* мкб аллерги* крови инвалидност* религи* реліг* вероисповед* национальност*
  семейное_положение судимост*
  διαγνωση παθηση ασθενεια αιματοσ αλλεργ* αναπηρ* θρησκ* οικογενειακη
  تشخيص مرض أمراض دواء فصيلة حساسية إعاقة ديانة دين مذهب حالة_اجتماعية حالة_صحية بیماری
  אבחנה מחלה תרופ* דת סוג_דם מצב_משפחתי
  निदान रोग बीमारी रक्त धर्म जाति वैवाहिक
  วินิจฉัย โรค กรุ๊ปเลือด หมู่เลือด แพ้ยา ศาสนา เชื้อชาติ สมรส
  诊断 診斷 疾病 病史 病情 过敏 血型 血压 用药 残疾 宗教 信仰 民族 婚姻 政治面貌
  診断 病名 傷病 既往 持病 アレルギー 血液型 血圧 処方 障害者
  진단 질병 질환 병명 병력 알레르기 혈액형 혈압 처방 종교 결혼 혼인
  chan_doan benh_ly nhom_mau ton_giao dan_toc diagnosa penyakit darah agama suku

# Personal in a table that holds people, but not in one of animals, places or totals.
traits: >
  age gender sex nationality citizenship orientation party postcode zip zipcode postal lat latitude lon lng
  longitude gps balance debt savings credit_limit height condition treatment therapy health medical smok* visa veteran
  alter geschlecht staatsangehorigkeit nationalitat plz kontostand sexe nationalite solde edad sexo genero
  nacionalidad* saldo eta sesso leeftijd geslacht wiek plec cinsiyet yas возраст пол гражданство баланс ηλικια φυλο
  عمر جنس جنسية رصيد גיל מין उम्र आयु लिंग อายุ เพศ สัญชาติ 年龄 年齢 性别 性別 国籍 余额 残高 나이 성별 국적 잔액

names: >
  name names nm nme nom nome nombre naam navn namn nimi jmeno nev isim adi имя імя ονομα اسم نام שם नाम ชื่อ 名 이름 ten nama

# Always human.
people: >
  user* usr customer* cust cst client clients clnt person persons pers people employee* emp empl staff worker*
  patient* pt student* pupil* manager* mgr driver* passenger* pax traveler traveller guest* visitor* member members
  mbr subscriber* doctor* dr physician* surgeon* nurse* clinician therapist dentist practitioner prescriber
  teacher* tutor instructor coach rep representative salesperson salesman courier cashier clerk teller waiter
  technician engineer analyst officer inspector advisor adviser consultant attorney lawyer reviewer approver
  signer beneficiary borrower applicant candidate claimant insured resident donor volunteer participant
  respondent mother father spouse guardian kin witness victim suspect defendant plaintiff supervisor director boss
  kunde* *mitarbeiter* *bearbeiter* ansprechpartner* arzt *arzt fahrer* schuler lehrer* verkaufer* berater*
  salarie employe conseiller vendeur medecin eleve etudiant chauffeur conducteur livreur
  cliente* empleado* trabajador* usuario* paciente* medico alumno* estudiante* conductor vendedor* gerente
  dipendente utente paziente studente autista funcionario* colaborador* aluno* motorista
  klant* medewerker* werknemer* behandelaar klient* pracowni* pacjent* lekarz* kierowc* musteri* calisan* personel hasta
  клиент* клієнт* сотрудник* співробітник* работник* менеджер* водител* покупател* продавец продавц* врач* доктор*
  кассир* пациент* руководител* курьер* студент* ученик* учител* преподавател* пользовател* абонент* заявител*
  заемщик* пассажир* инженер* специалист*
  πελατ* υπαλληλ* εργαζομεν* ασθενησ ασθενουσ ασθενη γιατρ* ιατροσ μαθητ* οδηγοσ χρηστη χρηστησ
  عميل زبون موظف مريض طبيب طالب سائق مدير مستخدم مندوب مشتری کارمند بیمار לקוח עובד מטופל רופא תלמיד נהג
  ग्राहक कर्मचारी मरीज मरीज़ रोगी डॉक्टर छात्र चालक ลูกค้า พนักงาน ผู้ป่วย แพทย์ นักเรียน คนขับ
  客户 客戶 顾客 顧客 员工 員工 用户 会员 患者 病人 医生 学生 司机 经理 经办 负责人 联系人 收件人 收货人 申请人 审批人
  社員 従業員 担当 会員 医師 生徒 利用者 고객 직원 사원 담당자 회원 환자 의사 학생 사용자 수령인 작성자
  khach_hang nhan_vien benh_nhan bac_si pelanggan karyawan pegawai pasien dokter siswa

# Human if the values are words, though it may be a company or a program.
parties: >
  contact owner author creator editor assignee assigned assignedto
  reporter requester requestor agent buyer seller recipient sender holder operator payee payer tenant landlord
  parent child player lead responsible by who empfanger* absender *inhaber responsable titulaire destinataire
  titular destinatario responsabile intestatario responsavel автор автора получател* отправител* владел*
  ответственн* исполнител* оператор* заказчик* плательщик* контакт* υπευθυν* παραληπτ* مستفيد مستلم مسؤول ผู้รับ

# What sort of thing it is, or how many.
kinds: >
  type types kind status state method mode channel category cat class segment tier level source provider reason
  stage phase priority severity result outcome format version model os platform brand carrier currency frequency
  count cnt attempts length domain template campaign flag verified enabled opt sent opened period terms
  *typ *status art *methode *kategorie* *kanal *klasse *wahrung *waehrung zahlungsart versandart prioritat grund
  statut etape etat categorie canal devise priorite motif tipo estado metodo categoria moneda prioridad motivo forma
  stato canale valuta modalita situacao moeda soort kanaal rodzaj metoda kategori* waluta durum* tur turu tipi
  yontem* тип* вид этап статус* состояние способ* метод* категори* канал* валют* приоритет причина модель
  τυποσ ειδοσ κατασταση τροποσ κατηγορια καναλι νομισμα نوع حالة طريقة فئة تصنيف قناة عملة وضعیت
  סוג סטטוס אמצעי קטגוריה מטבע प्रकार स्थिति श्रेणी विधि तरीका माध्यम मुद्रा ประเภท สถานะ วิธี หมวด ช่องทาง สกุลเงิน
  类型 類型 类别 分类 状态 狀態 方式 渠道 等级 级别 币种 型号 品牌 来源 原因 種別 種類 区分 状態 状況 方法 通貨 カテゴリ
  ステータス 유형 종류 구분 상태 방법 수단 분류 채널 등급 통화 카테고리
  loai trang_thai phuong_thuc danh_muc kenh jenis tipe metode
  sts stat kbn ctgy interval cycle resolution *stufe *grund *ergebnis* zustand turnus frequence resultat niveau
  frecuencia periodicidad modalidad resultado nivel fase estatus esito livello tipologia frequenza meio origem
  wijze *wijze fase typ stan sposob etap druh zpusob stav sekli kanal* oncelik sonuc* birim* форма уровень результат
  источник класс спосіб стан προτεραιοτητα σταδιο وسيلة مرحلة أولوية سبب مستوى שלב ערוץ סיבה עדיפות אופן
  चरण कारण स्तर ระดับ ผล สาเหตุ ชนิด รูปแบบ 结果 阶段 优先级 途径 結果 理由 経路 手段 優先度 결과 단계 경로 사유 우선순위 방식

things: >
  country countries nation region* province* county borough city cities town district area zone location* place
  station* airport* port site* store* shop* hotel* branch* warehouse* plant building room floor gate terminal
  school hospital clinic ward company org organization organisation vendor* supplier* merchant* airline* bank team*
  club department* dept division office unit product* article sku ean upc gtin isbn barcode part material
  ingredient dish menu plan package course subject program title job role position shift queue project service
  event action error test feature app browser device machine sensor line route vehicle flight table column file
  page url path endpoint host server metric color colour size language locale timezone month day weekday season
  order* invoice* receipt shipment tracking parcel batch lot serial ticket transaction txn booking po request trace
  item_name item_id item_code item_no item_number item_desc* items commit build release checksum coupon promo stock inventory
  land bundesland stadt standort* *filiale* lager* *abteilung* bereich werk firma *lieferant* hersteller marke
  *produkt* *artikel* waren* farbe tarif schicht kostenstelle maschine bestell* auftrag* rechnung* sendung* charge*
  pays ville magasin agence entrepot departement fournisseur marque produit* rayon couleur taille poste commande facture
  pais ciudad provincia tienda seccion sucursal almacen departamento proveedor marca producto* articulo* talla puesto turno
  pedido factura lote paese citta regione negozio magazzino reparto fornitore prodott* articolo colore ordine fattura
  cidade loja filial setor fornecedor produto* cor cargo stad winkel vestiging magazijn afdeling leverancier kleur
  factuur* kraj miasto sklep magazyn dzial oddzial towar* zamowieni* faktur* ulke sehir magaza sube depo departman
  bolum urun* marka renk siparis* fatura*
  стран* регион* область город* місто район* магазин* склад* филиал* отдел* отделение подразделени* поставщик* бренд
  товар* продукт* артикул* штрихкод услуг* тариф* цвет размер должност* смена проект* заказ заказа накладн* партия
  χωρα πολη περιοχη καταστημα* αποθηκη τμημα προμηθευτ* προιον* χρωμα παραγγελι* τιμολογι*
  دولة بلد مدينة منطقة فرع متجر مستودع مخزن قسم مورد منتج صنف سلعة خدمة لون طلب فاتورة شحنة شهر محصول کالا
  מדינה עיר סניף מחסן מחלקה ספק מוצר פריט צבע הזמנה חשבונית
  देश राज्य शहर जिला क्षेत्र शाखा दुकान गोदाम विभाग उत्पाद वस्तु फसल मंडी सेवा रंग ऑर्डर
  ประเทศ จังหวัด ภูมิภาค สาขา ร้าน คลัง แผนก สินค้า บริการ คำสั่งซื้อ ใบแจ้งหนี้
  国家 省份 城市 地区 区域 门店 店铺 网点 仓库 部门 科室 供应商 公司 商品 产品 產品 物料 品名 颜色 规格 尺码 单位 岗位 职位 项目 课程
  设备 车间 订单 单号 发票 批次 条码 都道府県 地域 店舗 支店 倉庫 部署 部門 診療科 製品 品目 品番 単位 役職 注文 伝票 請求書
  국가 지역 도시 매장 지점 창고 부서 진료과 상품 제품 품목 브랜드 색상 단위 직급 주문 송장
  ledger gl dock bin shelf aisle depot hub workshop fleet tariff lane equipment component drug subsidiary
  *teil teile* *fehler* sachkonto* *halle regal* *leistung* *zimmer* *raum fach piece atelier chambre salle
  pieza taller habitacion sala servicio* ruta zona planta servizio* sede ricambio camera servico* unidade peca
  dienst* onderdeel* uslug* czesc sklad* vyrobek prodejna pobocka hizmet* sube* parca* bolge* hat oda
  цех участок детал* ячейк* маршрут* оборудовани* номенклатур* курс предмет зал ед υπηρεσια νομοσ δωματιο
  غرفة محافظة وحدة مادة برنامج שירות אזור חדר יחידה קורס מסלול इकाई कक्षा विषय योजना केंद्र ห้อง หน่วย วิชา เขต
  科目 房型 线路 服务 零件 工序 产线 客室 部品 工程 路線 拠点 プラン コース サービス 객실 과목 노선 부품 공정 서비스 요금제 센터
  quoc_gia thanh_pho chi_nhanh cua_hang kho phong_ban san_pham don_hang negara kota provinsi cabang toko gudang produk barang

measures: >
  amount amt price cost total subtotal sum qty quantity units revenue sales fee tax vat discount profit
  budget volume weight distance duration seconds ms minutes hours days bytes views clicks population mileage
  temperature temp pressure speed capacity energy kwh rating year
  *betrag* *preis* kosten summe *menge* anzahl* umsatz gewicht dauer jahr montant prix cout quantite poids duree annee
  importe monto precio costo cantidad ventas peso duracion importo prezzo quantita valor preco quantidade
  bedrag prijs aantal kwota cena ilosc tutar* fiyat* miktar* adet
  сумма сума цена ціна стоимость количество кол выручка остаток вес объем год ποσο τιμη κοστοσ ποσοτητα
  مبلغ سعر تكلفة كمية إجمالي عدد وزن قیمت סכום מחיר כמות राशि मूल्य कीमत मात्रा कुल จำนวน ราคา ยอด น้ำหนัก
  金额 金額 价 価 数量 总额 合計 费 費 销量 売上 库存 在庫 重量 금액 가격 단가 수량 매출 재고 합계
  so_luong so_tien thanh_tien don_gia gia tong jumlah harga
  freight fare *gebuhr* *kosten *wert tarifa flete frais oplat* wartosc castka bedel* αξια رسوم قيمة עלות शुल्क
  ค่าส่ง ค่าบริการ 料金 送料 요금 운임 배송비

# In values: states, ways to pay, channels and intervals, which dictionaries of frequent words lack.
ordinary_values: >
  pending approved rejected cancelled canceled shipped delivered refunded completed failed expired draft closed
  cash card debit credit transfer online mobile web app pos atm email standard express daily weekly monthly quarterly
  offen gepruft gebucht storniert erledigt bezahlt abgelehnt genehmigt versendet geliefert bar karte uberweisung
  lastschrift monatlich jahrlich attente valide refuse annule livre paye expedie termine especes virement cheque
  mensuel annuel pendiente aprobado autorizado rechazado cancelado entregado pagado enviado recibido revision efectivo
  tarjeta transferencia mensual trimestral semestral anual attesa approvato annullato consegnato pagato spedito
  contanti bonifico mensile annuale pendente aprovado entregue pago dinheiro cartao boleto pix mensal betaald
  geannuleerd verzonden contant nowe oplacone anulowane wyslane gotowka karta przelew beklemede onaylandi iptal teslim
  edildi odendi nakit kart havale kredi karti standart новый оплачен отменен доставлен отправлен закрыт выполнен
  отклонен одобрен наличные карта перевод онлайн готівка картка μετρητα καρτα δοσεισ αντικαταβολη εκκρεμει
  ακυρωθηκε ολοκληρωθηκε نقدي نقدا بطاقة تحويل مكتمل ملغي معلق مرفوض مقبول مدفوع تطبيق موقع מזומן אשראי העברה
  בוטל אושר ממתין הושלם नकद कार्ड ऑनलाइन लंबित स्वीकृत रद्द पूर्ण เงินสด บัตร โอน ยกเลิก สำเร็จ อนุมัติ จัดส่ง
  付款 支付 发货 签收 退款 取消 完成 审核 现金 微信 银行卡 完了 キャンセル 処理 発送 現金 クレジット 振込 承認
  완료 취소 대기 배송 접수 승인 현금 카드 이체 모바일

numbers: id ids number no num nbr nr code key ref nummer numero codigo номер код ид رقم 编号 番号 번호 รหัส संख्या

# With a word from `numbers`, as in card_no.
numbered_by_person: >
  card cc credit account acct acc bank social security tax license licence national insurance policy medical
  record dl sort konto carte compte tarjeta cuenta carta conto cartao conta карты карта счета حساب بطاقة खाता

# With "key".
keys: api access private priv auth app client encryption signing session ssh license licence secret

# The other halves of words that are run together, as in netpay.
glue: >
  first last middle full given family maiden
  key base net gross annual yearly monthly week weekly hour hourly min max avg rate home work date dt of to at hash
  enc src dst remote created updated modified approved

# In values: beliefs, orientations and common illnesses.
sensitive_values: >
  christian* cristian* chretien* christelijk catholi* katholi* katoli* catolic* cattolic* protestant* evangeli*
  orthodox* ortodox* muslim* musulman* moslim islam* jewish judaism judisch juif judio hindu* hindou* buddhis*
  bouddhis* budis* sikh* atheis* athee ateo agnosti* konfessionslos
  православ* католи* мусульман* ислам* иуде* будди* атеи* ορθοδοξ* καθολικ* μουσουλμ* αθεοσ
  مسلم مسيحي إسلام مسيحية يهودي יהודי מוסלמי נוצרי हिंदू हिन्दू मुस्लिम ईसाई सिख बौद्ध พุทธ อิสลาม คริสต์
  佛教 仏教 基督教 キリスト教 伊斯兰 イスラム 天主教 道教 神道 불교 기독교 개신교 천주교 무교
  heterosex* homosex* bisex* lesbian gay
  diabet* asthma asthme asma astma hypertens* hipertens* ipertens* hyperton* depressi* depresi* anxiety cancer
  migrain* migran* epileps* arthrit* artrit* schizo* hepatit* hiv copd pneumoni* bronchit* bronquit* anemi* anaemi*
  *диабет* астма гипертон* депресси* мигрень гастрит* бронхит* пневмони* διαβητ* ασθμα υπερταση καταθλιψη
  سكري ربو اكتئاب ضغط_دم סוכרת אסתמה मधुमेह अस्थमा दमा रक्तचाप เบาหวาน ความดันโลหิต หอบหืด ซึมเศร้า
  糖尿病 高血压 高血圧 哮喘 喘息 抑郁 うつ病 癌 肺炎 胃炎 冠心病 당뇨 고혈압 천식 우울증
